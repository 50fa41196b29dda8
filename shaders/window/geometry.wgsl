// Where a sliding window lies. Images are [batch, height, width, channels]; a vec2i here is (y, x).
// A thread handles WIDTH channels at once, as `Floats` and `Ints`.

struct Element { image: i32, pixel: vec2i, channel: i32 }

fn input_size() -> vec2i { return vec2i(params.input_y, params.input_x); }
fn output_size() -> vec2i { return vec2i(params.output_y, params.output_x); }
fn window_size() -> vec2i { return vec2i(params.size_y, params.size_x); }
fn strides() -> vec2i { return vec2i(params.strides_y, params.strides_x); }
fn dilations() -> vec2i { return vec2i(params.dilations_y, params.dilations_x); }
fn padding() -> vec2i { return vec2i(params.before_y, params.before_x); }

fn element_at(index: i32, size: vec2i) -> Element {
  let pixel = index / params.channels;
  let row = pixel / size.y;
  let image = row / size.x;
  return Element(image, vec2i(row - image * size.x, pixel - row * size.y), index - pixel * params.channels);
}

// The index of the same image and channel at another pixel.
fn index_at(element: Element, pixel: vec2i, size: vec2i) -> i32 {
  return ((element.image * size.x + pixel.x) * size.y + pixel.y) * params.channels + element.channel;
}

struct Span { first: vec2i, end: vec2i }

fn window_origin(output_pixel: vec2i) -> vec2i { return output_pixel * strides() - padding(); }

// The taps of a window that fall on the image, not on its padding.
fn taps_inside(origin: vec2i) -> Span {
  let first = (max(-origin, vec2i()) + dilations() - 1) / dilations();
  return Span(first, min((max(input_size() - origin, vec2i()) + dilations() - 1) / dilations(), window_size()));
}

// The output pixels whose windows reach over an input pixel. A dilated one may still step over it.
fn windows_over(input_pixel: vec2i) -> Span {
  let padded = input_pixel + padding();
  let first = (max(padded - (window_size() - 1) * dilations(), vec2i()) + strides() - 1) / strides();
  return Span(first, min(padded / strides() + 1, output_size()));
}
