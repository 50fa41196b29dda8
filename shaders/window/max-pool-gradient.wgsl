// Each input element collects from the windows that it won, so no two threads write to one place.

fn run(index: i32) {
  let element = element_at(index, input_size());
  let windows = windows_over(element.pixel);
  var sum = Floats();
  for (var y = windows.first.x; y < windows.end.x; y++) {
    for (var x = windows.first.y; x < windows.end.y; x++) {
      let at = slot_of(index_at(element, vec2i(y, x), output_size()));
      sum += select(Floats(), source[at], winners[at] == index + LANES);
    }
  }
  emit(index, sum);
}
