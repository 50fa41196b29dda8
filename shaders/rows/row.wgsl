// What the fused row kernels share. A team of threads walks one row in aligned `vec4`s, so the first and
// the last `vec4` may reach into other rows. With IN_PARTS, a long row is cut into parts, each with a team of its own.

// `origin` is the row's first element. The team's own are from `start` up to `end`. One thread leads each row.
struct Row { index: i32, origin: i32, start: i32, end: i32, first_quad: i32, is_leader: bool }

// A thread past the last row gets an empty one, because it must still reach the barriers.
fn row_of(id: Invocation) -> Row {
  let thread = thread_index(id);
  var index = thread / TEAM;
  var part = 0;
  if (IN_PARTS) {
    part = index % params.parts;
    index /= params.parts;
  }
  if (index >= params.rows) { return Row(); }
  let origin = index * params.length;
  let start = origin + part * params.part_length;
  let end = min(start + params.part_length, origin + params.length);
  return Row(index, origin, start, end, (start & ~3) + 4 * (thread % TEAM), part == 0 && thread % TEAM == 0);
}

fn in_row(row: Row, index: i32) -> vec4<bool> {
  if (WIDTH == 4) { return vec4(true); }
  return (index + LANES_OF_QUAD >= vec4i(row.start)) & (index + LANES_OF_QUAD < vec4i(row.end));
}

fn total(quad: vec4f) -> f32 { return (quad.x + quad.y) + (quad.z + quad.w); }

// Adds a thread's own `vec4`s, from the one at `first` on.
fn fold_from(before: Partial, row: Row, first: i32) -> Partial {
  var partial = before;
  for (var index = first; index < row.end; index += 4 * TEAM) {
    partial = fold_quad(partial, source(index >> 2u), in_row(row, index));
  }
  return partial;
}
