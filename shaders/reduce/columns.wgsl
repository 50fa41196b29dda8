// Folds elements that lie `params.inner` apart. Neighbouring threads take neighbouring columns.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let across = params.inner / WIDTH;
  let column = thread % across * WIDTH;
  let part = thread / across % params.parts;
  let outer = thread / across / params.parts;
  if (outer >= params.outer) { return; }

  var partial_$lane = nothing();
  let start = part * params.part_length;
  for (var row = start; row < min(start + params.part_length, params.length); row++) {
    let values = vec4(fused((outer * params.length + row) * params.inner + column));
    partial_$lane = combine(partial_$lane, lift(values[$lane], row));
  }
  finish((outer * params.inner + column + $lane) * params.parts + part, partial_$lane);
}
