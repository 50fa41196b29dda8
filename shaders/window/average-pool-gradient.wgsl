// Each input element collects its share from every window that covers it.

fn run(index: i32) {
  let element = element_at(element_index(index), input_size());
  let windows = part_of(windows_over(element.pixel), index);
  var sum = Floats();
  for (var y = windows.first.x; y < windows.end.x; y++) {
    for (var x = windows.first.y; x < windows.end.y; x++) {
      let origin = window_origin(vec2i(y, x));
      if (all((element.pixel - origin) % dilations() == vec2i())) {
        sum += per_tap(source[slot_of(index_at(element, vec2i(y, x), output_size()))], origin);
      }
    }
  }
  emit(index, sum);
}
