// Each input element collects from every window that covers it, and from each channel that was made of it.

fn run(index: i32) {
  let element = element_at(index * params.multiplier, input_size());
  let windows = windows_over(element.pixel);
  var sum = Floats();
  for (var y = windows.first.x; y < windows.end.x; y++) {
    for (var x = windows.first.y; x < windows.end.y; x++) {
      let reach = element.pixel - window_origin(vec2i(y, x));
      let tap = reach / dilations();
      if (any(tap * dilations() != reach)) { continue; }
      let at = index_at(element, vec2i(y, x), output_size());
      let weight_at = (tap.x * params.size_x + tap.y) * params.channels + element.channel;
      for (var copy = 0; copy < params.multiplier; copy++) {
        sum += first[(at + copy) / WIDTH] * second[(weight_at + copy) / WIDTH];
      }
    }
  }
  emit(index, sum);
}
