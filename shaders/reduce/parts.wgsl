// The second pass of a reduction that was cut into parts.

// A float sum keeps more digits when it is added up in blocks.
const BLOCK = 64;

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let row = thread / TEAM;
  var partial = nothing();
  for (var first = thread % TEAM; row < params.rows && first < params.parts; first += BLOCK * TEAM) {
    var block = nothing();
    for (var part = first; part < min(first + BLOCK * TEAM, params.parts); part += TEAM) {
      block = combine(block, parts[row * params.parts + part]);
    }
    partial = combine(partial, block);
  }
  partial = across_team(partial, i32(id.local));
  if (row < params.rows && thread % TEAM == 0) { finish(row, partial); }
}
