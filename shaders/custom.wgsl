// The frame of a user's kernel, whose own names may be anything that does not start with `gradwire_`.

@compute @workgroup_size(64)
fn gradwire_main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
  let index = i32(id.y * grid.x * 64u + id.x);
  if (index < params.gradwire_size) { gradwire_output[index] = compute(index); }
}
