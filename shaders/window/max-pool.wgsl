// The largest value of each window, or of a part of it, and where it was.

fn run(index: i32) {
  let element = element_at(element_index(index), output_size());
  let origin = window_origin(element.pixel);
  let taps = part_of(taps_inside(origin), index);
  let corner = clamp(origin + taps.first * dilations(), vec2i(), input_size() - 1);
  var best = Best(Floats(-infinity()), Ints(index_at(element, corner, input_size())));
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = taps.first.y; x < taps.end.y; x++) {
      let at = index_at(element, origin + vec2i(y, x) * dilations(), input_size());
      best = better(best, source[slot_of(at)], Ints(at));
    }
  }
  output[slot_of(index)] = best.value;
  winners[slot_of(index)] = best.at + LANES;
}
