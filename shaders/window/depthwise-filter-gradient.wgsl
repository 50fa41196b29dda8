// Each weight's gradient over one part of the output pixels. sum-parts.wgsl adds the parts up.

fn run(index: i32) {
  let weight = index % params.weights;
  let part = index / params.weights;
  let tap = weight / params.channels;
  let reach = vec2i(tap / params.size_x, tap % params.size_x) * dilations();
  var at = part * params.part_length * params.channels + weight % params.channels;
  let end = min((part + 1) * params.part_length, params.pixels) * params.channels;
  var sum = Floats();
  while (at < end) {
    // Along one row of the output, no pixel needs a division.
    let element = element_at(at, output_size());
    var seen = window_origin(element.pixel) + reach;
    let row_end = min(at + (params.output_x - element.pixel.y) * params.channels, end);
    for (; at < row_end; at += params.channels) {
      if (all(seen >= vec2i()) && all(seen < input_size())) {
        sum += input_at(index_at(element, seen, input_size())) * second(slot_of(at));
      }
      seen.y += params.strides_x;
    }
  }
  parts[slot_of(part * params.part_stride + weight)] = sum;
}
