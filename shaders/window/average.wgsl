// A sum's share for each tap of a window. Padding does not count.
fn per_tap(sum: Floats, origin: vec2i) -> Floats {
  let taps = taps_inside(origin);
  let sides = max(taps.end - taps.first, vec2i());
  let count = f32(max(sides.x * sides.y, 1));
  return Floats(
    divide(vec4(sum)[$lane], count),
  );
}
