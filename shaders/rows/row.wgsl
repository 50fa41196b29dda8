// What the fused row kernels share. A team of threads walks one row in aligned quads, so the first and
// the last quad may reach into other rows.

struct Row { index: i32, start: i32, end: i32, first_quad: i32, is_leader: bool }

// A thread past the last row gets an empty one, because it must still reach the barriers.
fn row_of(id: Invocation) -> Row {
  let thread = thread_index(id);
  let index = thread / TEAM;
  if (index >= params.rows) { return Row(); }
  let start = index * params.length;
  return Row(index, start, start + params.length, (start & ~3) + 4 * (thread % TEAM), thread % TEAM == 0);
}

fn in_row(row: Row, index: i32) -> vec4<bool> {
  if (WIDTH == 4) { return vec4(true); }
  return (index + LANES_OF_QUAD >= vec4i(row.start)) & (index + LANES_OF_QUAD < vec4i(row.end));
}

fn total(quad: vec4f) -> f32 { return (quad.x + quad.y) + (quad.z + quad.w); }

fn write_in_row(row: Row, index: i32, values: vec4f) {
  if (WIDTH == 4) {
    output[index >> 2u] = lanes_from(values, 0);
  } else {
    let wanted = in_row(row, index);
    if (wanted[$lane]) { output[index + $lane] = lanes_from(values, $lane); }
  }
}
