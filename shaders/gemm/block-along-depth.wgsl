// Loads a 4 x 4 block of the operand `$x`, where four consecutive depths are one aligned vec4.
// In every block, column j holds four outer indices at depth k + j.

// An outer index past the end repeats the last one. Its sums are never written.
fn $x_cursors(batch: i32, first: i32, count: i32) -> Cursors {
  var cursors: Cursors;
  cursors[$lane] = $x_outer(batch, min(first + $lane, count - 1));
  return cursors;
}

fn $x_quad(cursor: vec3i) -> vec4f {
  let position = $x_address(cursor);
  if (!$x_PADDED) { return $x(position >> 2u); }
  return select(vec4f(), $x(max(position, 0) >> 2u), position >= 0);
}

fn $x_block(outer: Cursors, k: i32, end_k: i32) -> mat4x4f {
  let inner = $x_inner(k);
  return transpose(mat4x4f(
    $x_quad(outer[$lane] + inner),
  ));
}
