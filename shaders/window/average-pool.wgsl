// Each window's mean. Padding does not count.

fn run(index: i32) {
  let element = element_at(index, output_size());
  let origin = window_origin(element.pixel);
  let taps = taps_inside(origin);
  var sum = Floats();
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = taps.first.y; x < taps.end.y; x++) {
      sum += source[slot_of(index_at(element, origin + vec2i(y, x) * dilations(), input_size()))];
    }
  }
  emit(index, sum / max(tap_count(taps), 1.0));
}
