// The dot products of the thread's rows of `$rows` with its rows of `$columns`, which are the tile's columns.
// The operands pass through the slab $step quads of the depth at a time.

// Threads that load one row write to different banks, and so do those that read one quad.
fn $name_slot(row: i32, quad: i32) -> i32 { return quad * (ROWS + COLUMNS) + (row ^ ((quad * max(8 / $step, 1)) & (min(DOWN, 8) - 1))); }

fn $name() -> mat4x4f {
  var sums = mat4x4f();
  for (var first = 0; first < $depth; first += $step) {
    workgroupBarrier();
    let quad = thread % $step;
    let held = min(first + quad, $depth - 1);
    for (var row = thread / $step; row < ROWS; row += THREADS / $step) { slab[$name_slot(row, quad)] = Staged($rows(row, held)); }
    for (var row = thread / $step; row < COLUMNS; row += THREADS / $step) { slab[$name_slot(ROWS + row, quad)] = Staged($columns(row, held)); }
    workgroupBarrier();
    for (var i = 0; i < min($step, $depth - first); i++) {
      let own = transpose(mat4x4f(
        vec4f(slab[$name_slot(own_row($lane), i)]),
      ));
      let other_$lane = vec4f(slab[$name_slot(ROWS + own_column($lane), i)]);
      sums[$lane] = sums[$lane] + own[0] * other_$lane.x + own[1] * other_$lane.y + own[2] * other_$lane.z + own[3] * other_$lane.w;
    }
  }
  return sums;
}
