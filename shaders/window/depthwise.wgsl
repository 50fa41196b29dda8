// Convolves each channel by itself. As a matrix product it would be one column wide.
// `params.channels` counts the output's channels, `params.multiplier` for each of the input's.

fn run(index: i32) {
  let element = element_at(index, output_size());
  let origin = window_origin(element.pixel);
  let taps = taps_inside(origin);
  var sum = Floats();
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = taps.first.y; x < taps.end.y; x++) {
      let at = index_at(element, origin + vec2i(y, x) * dilations(), input_size()) / params.multiplier;
      sum += first[at / WIDTH] * second[((y * params.size_x + x) * params.channels + element.channel) / WIDTH];
    }
  }
  emit(index, sum);
}
