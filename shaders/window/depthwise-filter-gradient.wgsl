// Each weight's gradient over one part of the output pixels. gemm/sum-parts.wgsl adds the parts up.

fn run(index: i32) {
  let weight = index % params.weights;
  let part = index / params.weights;
  let tap = weight / params.channels;
  let reach = vec2i(tap / params.size_x, tap % params.size_x) * dilations();
  var sum = Floats();
  for (var pixel = part * params.part_length; pixel < min((part + 1) * params.part_length, params.pixels); pixel++) {
    let at = pixel * params.channels + weight % params.channels;
    let element = element_at(at, output_size());
    let seen = window_origin(element.pixel) + reach;
    if (all(seen >= vec2i()) && all(seen < input_size())) {
      sum += first[index_at(element, seen, input_size()) / params.multiplier / WIDTH] * second[at / WIDTH];
    }
  }
  parts[(part * params.part_stride + weight) / WIDTH] = sum;
}
