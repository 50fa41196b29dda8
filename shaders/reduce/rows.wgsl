// Folds consecutive elements. A long row is cut into parts, each with a team of its own.
// Loads are aligned quads wherever a row starts, so an odd length costs no more than a round one.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let team = thread / TEAM;
  let is_needed = team < params.rows * params.parts;
  let row_start = team / params.parts * params.length;
  let start = row_start + team % params.parts * params.part_length;
  let end = select(0, min(start + params.part_length, row_start + params.length), is_needed);

  var partial = nothing();
  for (var index = (start & ~3) + 4 * (thread % TEAM); is_needed && index < end; index += 4 * TEAM) {
    let values = fused(index);
    let wanted = (index + LANES_OF_QUAD >= vec4i(start)) & (index + LANES_OF_QUAD < vec4i(end));
    let lane_$lane = select(nothing(), lift(values[$lane], index + $lane - row_start), wanted[$lane]);
    partial = combine(partial, combine(combine(lane_0, lane_1), combine(lane_2, lane_3)));
  }
  partial = across_team(partial, i32(id.local));
  if (is_needed && thread % TEAM == 0) { finish(team, partial); }
}
