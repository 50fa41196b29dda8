// The updates of a scatter-add, in the order of the rows that they go to.
// `sorted` holds each batch's (index, i), sorted. `starts` says where each output row's pairs begin.
// A row with more than LONGEST_SERIAL_RUN updates is called crowded. Other threads first add those up in blocks.

// A float sum keeps more digits when it is added up in groups.
const GROUP = 64;

// Where a row's pairs begin and end. `outer` counts across the batches.
fn segment_of(outer: i32, row: i32) -> vec2i {
  let at = outer / params.outer * (params.length + 1) + row;
  return vec2i(starts[at], starts[at + 1]);
}

fn is_crowded(segment: vec2i) -> bool { return segment.y - segment.x > LONGEST_SERIAL_RUN; }

fn sum_in_order(outer: i32, column: i32, first: i32, end: i32) -> Values {
  var sum = Values();
  for (var at = first; at < end; at++) {
    sum = add(sum, updates[slot_of((outer * params.count + sorted[at].y) * params.inner + column)]);
  }
  return sum;
}

fn sum_in_groups(outer: i32, column: i32, first: i32, end: i32) -> Values {
  var sum = Values();
  for (var at = first; at < end; at += GROUP) {
    sum = add(sum, sum_in_order(outer, column, at, min(at + GROUP, end)));
  }
  return sum;
}
