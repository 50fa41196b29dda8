// A pool's thread loops over a span of pixels. With IN_PARTS, a large span is cut into parts, each with a thread of
// its own and a result of its own. Parts are whole rows or pieces of one row, so their order is that of the pixels.

// The element that a thread's index stands for.
fn element_index(index: i32) -> i32 {
  if (IN_PARTS) { return index % params.part_stride; }
  return index;
}

fn part_of(span: Span, index: i32) -> Span {
  if (!IN_PARTS) { return span; }
  let part = index / params.part_stride;
  let size = vec2i(params.part_size_y, params.part_size_x);
  let first = span.first + vec2i(part / params.parts_across, part % params.parts_across) * size;
  return Span(first, min(first + size, span.end));
}
