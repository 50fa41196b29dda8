// Loads a 4 x 4 block of the operand `$x`, where four consecutive outer indices are one aligned vec4.

fn $x_cursors(batch: i32, first: i32, count: i32) -> Cursors {
  var cursors: Cursors;
  cursors[0] = $x_outer(batch, min(first, (count - 1) & ~3));
  return cursors;
}

fn $x_quad(outer: vec3i, k: i32, end_k: i32) -> vec4f {
  if (!$x_PADDED && $x_WHOLE_BLOCKS) { return $x($x_address(outer + $x_inner(k)) >> 2u); }
  let position = $x_address(outer + $x_inner(min(k, end_k - 1)));
  return select(vec4f(), $x(max(position, 0) >> 2u), (position >= 0) & (k < end_k));
}

fn $x_block(outer: Cursors, k: i32, end_k: i32) -> mat4x4f {
  return mat4x4f(
    $x_quad(outer[0], k + $lane, end_k),
  );
}
