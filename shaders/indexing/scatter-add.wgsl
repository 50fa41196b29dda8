// output[batch, outer, indices[batch, i], inner] += updates[batch, outer, i, inner]
// Each output element adds up its own updates in a fixed order, so every run gives the same bits.

fn run(index: i32) {
  let slice = index / params.inner;
  let outer = slice / params.length;
  output[slot_of(index)] = sum_of_row(outer, index % params.inner, segment_of(outer, slice % params.length));
}
