// The patches of an image as operand A of a matrix product, without ever storing them (implicit GEMM).
// One axis runs over the window's places, the other over its taps: (row, column, channel of the group).
// A cursor is (position of the image and channel, y, x).

fn window_place(index: i32) -> vec3i {
  let row = index / params.places_across;
  let image = row / params.places_down;
  return vec3i(
    image * params.image_stride,
    (row - image * params.places_down) * params.place_step_y - params.before_y,
    (index - row * params.places_across) * params.place_step_x - params.before_x);
}

fn window_tap(index: i32) -> vec3i {
  let tap = index / params.group_channels;
  let row = tap / params.taps_across;
  return vec3i(
    index - tap * params.group_channels,
    row * params.tap_step_y,
    (tap - row * params.taps_across) * params.tap_step_x);
}

fn a_outer(group: i32, index: i32) -> vec3i {
  let first_channel = vec3i(group * params.group_channels, 0, 0);
  if (PLACES_ARE_ROWS) { return first_channel + window_place(index); }
  return first_channel + window_tap(index);
}

fn a_inner(k: i32) -> vec3i {
  if (PLACES_ARE_ROWS) { return window_tap(k); }
  return window_place(k);
}

fn a_address(cursor: vec3i) -> i32 {
  let pixel = cursor.yz;
  let position = cursor.x + (pixel.x * params.image_width + pixel.y) * params.channels;
  if (!a_PADDED) { return position; }
  let is_inside = all(bitcast<vec2u>(pixel) < bitcast<vec2u>(vec2i(params.image_height, params.image_width)));
  return select(-1, position, is_inside);
}
