// The second pass of a reduction that was cut into parts.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let row = thread / TEAM;
  var partial = nothing();
  for (var part = thread % TEAM; row < params.rows && part < params.parts; part += TEAM) {
    partial = combine(partial, parts[row * params.parts + part]);
  }
  partial = across_team(partial, i32(id.local));
  if (row < params.rows && thread % TEAM == 0) { finish(row, partial); }
}
