// Folds consecutive elements. A long row is cut into parts, each with a team of its own.
// Loads are aligned `vec4`s wherever a row starts, so an odd length costs no more than a round one.

fn fold_quad(index: i32, row_start: i32, wanted: vec4<bool>) -> Partial {
  let values = fused(index);
  let lane_$lane = select(nothing(), lift(values[$lane], index + $lane - row_start), wanted[$lane]);
  return combine(combine(lane_0, lane_1), combine(lane_2, lane_3));
}

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let team = thread / TEAM;
  let is_needed = team < params.rows * params.parts;
  let row_start = team / params.parts * params.length;
  let start = row_start + team % params.parts * params.part_length;
  let end = select(0, min(start + params.part_length, row_start + params.length), is_needed);

  var partial = nothing();
  var index = (start & ~3) + 4 * (thread % TEAM);
  while (is_needed && index < end) {
    let wanted = (index + LANES_OF_QUAD >= vec4i(start)) & (index + LANES_OF_QUAD < vec4i(end));
    partial = combine(partial, fold_quad(index, row_start, wanted));
    index += 4 * TEAM;
    // A loop of its own, because a software adapter runs both sides of an `if`.
    for (; UNROLLED > 0 && index + 4 * TEAM * UNROLLED <= end; index += 4 * TEAM * UNROLLED) {
      var block = nothing();
      block = combine(block, fold_quad(index + 4 * TEAM * $quad, row_start, vec4(true)));
      partial = combine(partial, block);
    }
  }
  partial = across_team(partial, i32(id.local));
  if (is_needed && thread % TEAM == 0) { finish(team, partial); }
}
