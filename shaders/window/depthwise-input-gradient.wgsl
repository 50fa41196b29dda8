// Each input element collects from every window that covers it, and from each channel that was made of it.

fn run(index: i32) {
  let element = element_at(index * MULTIPLIER, input_size());
  let windows = windows_over(element.pixel);
  var sum = Floats();
  for (var y = windows.first.x; y < windows.end.x; y++) {
    for (var x = windows.first.y; x < windows.end.y; x++) {
      var tap = element.pixel - window_origin(vec2i(y, x));
      if (DILATED) {
        if (any(tap % dilations() != vec2i())) { continue; }
        tap /= dilations();
      }
      let at = index_at(element, vec2i(y, x), output_size());
      let weight = (tap.x * params.size_x + tap.y) * params.channels + element.channel;
      sum += first(slot_of(at + $copy)) * second(slot_of(weight + $copy));
    }
  }
  emit(index, sum);
}
