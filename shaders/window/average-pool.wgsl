// Each window's mean, or the sum of a part of it.

fn run(index: i32) {
  let element = element_at(element_index(index), output_size());
  let origin = window_origin(element.pixel);
  let taps = part_of(taps_inside(origin), index);
  var sum = Floats();
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = taps.first.y; x < taps.end.y; x++) {
      sum += source[slot_of(index_at(element, origin + vec2i(y, x) * dilations(), input_size()))];
    }
  }
  if (!IN_PARTS) { sum = per_tap(sum, origin); }
  emit(index, sum);
}
