// Loads a 4 x 4 block of the operand `$x`, whatever its strides are.

fn $x_cursors(batch: i32, first: i32, count: i32) -> Cursors {
  var cursors: Cursors;
  cursors[$lane] = $x_outer(batch, min(first + $lane, count - 1));
  return cursors;
}

fn $x_element(cursor: vec3i) -> f32 {
  let position = $x_address(cursor);
  if (!$x_PADDED) { return $x(position); }
  return select(0.0, $x(max(position, 0)), position >= 0);
}

fn $x_quad(outer: Cursors, k: i32, end_k: i32) -> vec4f {
  if (!$x_WHOLE_BLOCKS && k >= end_k) { return vec4f(); }
  let inner = $x_inner(k);
  return vec4f(
    $x_element(outer[$lane] + inner),
  );
}

fn $x_block(outer: Cursors, k: i32, end_k: i32) -> mat4x4f {
  return mat4x4f(
    $x_quad(outer, k + $lane, end_k),
  );
}
