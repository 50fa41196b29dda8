// The frame of a user's kernel, whose own names may be anything that does not start with `gradwire_`.

@compute @workgroup_size(64)
fn gradwire_main(@builtin(global_invocation_id) id: vec3u) {
  let index = params.gradwire_first_group * 64 + i32(id.x);
  if (index < params.gradwire_size) { gradwire_output[index] = compute(index); }
}
