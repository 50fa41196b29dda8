// An operand of a product has an outer axis (the rows of A, the columns of B) and the depth, k. It provides
// `outer(batch, index)` and `inner(k)`, which give cursors, and `address`, which turns the sum of two cursors
// into a position, or into -1 where it is padding. So a convolution is only another operand.

alias Cursors = array<vec3i, 4>;
