// Each input element collects from the windows that it won, so no two threads write to one place.

fn run(index: i32) {
  let element = element_at(element_index(index), input_size());
  let windows = part_of(windows_over(element.pixel), index);
  var sum = Floats();
  for (var y = windows.first.x; y < windows.end.x; y++) {
    for (var x = windows.first.y; x < windows.end.y; x++) {
      let at = slot_of(index_at(element, vec2i(y, x), output_size()));
      sum += select(Floats(), source[at], winners[at] == element_index(index) + LANES);
    }
  }
  emit(index, sum);
}
