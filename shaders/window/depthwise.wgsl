// Convolves each channel by itself. As a matrix product it would be one column wide.
// `params.channels` counts the output's channels, MULTIPLIER for each of the input's.
// An index stands for four neighbours in a row of the output, which share each load of a weight.

fn run(index: i32) {
  let group = element_at(index, vec2i(params.output_y, (params.output_x + 3) >> 2u));
  let pixel = group.pixel * vec2i(1, 4);
  let origin = window_origin(pixel);
  let taps = taps_inside(origin);
  let gap = params.strides_x * params.channels;
  var sum_$lane = Floats();
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = 0; x < params.size_x; x++) {
      let seen = origin + vec2i(y, x) * dilations();
      let columns = seen.y + LANES_OF_QUAD * params.strides_x;
      let inside = (columns >= vec4i()) & (columns < vec4i(params.input_x));
      let at = index_at(group, seen, input_size());
      let weight = second(slot_of((y * params.size_x + x) * params.channels + group.channel));
      sum_$lane += select(Floats(), input_at(select(0, at + $lane * gap, inside[$lane])) * weight, inside[$lane]);
    }
  }
  var sums: array<Floats, 4>;
  sums[$lane] = sum_$lane;
  for (var i = 0; i < min(4, params.output_x - pixel.y); i++) {
    emit(index_at(group, pixel + vec2i(0, i), output_size()), sums[i]);
  }
}
