// A scan runs along the middle axis of [outer, length, inner]. Each thread takes one part of one line.
// A long line takes three steps: fold each part, scan those totals, and scan each part from its carry.

struct Part { start: i32, step: i32, count: i32, is_first: bool }

// `index` runs over [outer, parts, inner], which is also the layout of the totals.
fn part_at(index: i32) -> Part {
  let part = index / params.inner % params.parts;
  let outer = index / params.inner / params.parts;
  let done = part * params.part_length;
  let place = select(done, params.length - 1 - done, params.reverse == 1);
  return Part(
    (outer * params.length + place) * params.inner + index % params.inner,
    select(params.inner, -params.inner, params.reverse == 1),
    min(params.part_length, params.length - done),
    part == 0);
}
