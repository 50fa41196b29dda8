// Folds elements that lie `params.inner` apart. Neighbouring threads take neighbouring columns.
// `$indexed` makes a single value into an array, so that it has a lane.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let across = params.inner / WIDTH;
  let column = thread % across * WIDTH;
  let part = thread / across % params.parts;
  let outer = thread / across / params.parts;
  if (outer >= params.outer) { return; }

  var partial_$lane = nothing();
  var row = part * params.part_length;
  let end = min(row + params.part_length, params.length);
  let top = outer * params.length * params.inner + column;
  for (; UNROLLED > 0 && row + UNROLLED <= end; row += UNROLLED) {
    let values_$ahead = $indexed(fused(top + (row + $ahead) * params.inner));
    partial_$lane = combine(partial_$lane, lift(values_$ahead[$lane], row + $ahead));
  }
  for (; row < end; row++) {
    let values = $indexed(fused(top + row * params.inner));
    partial_$lane = combine(partial_$lane, lift(values[$lane], row));
  }
  finish((outer * params.inner + column + $lane) * params.parts + part, partial_$lane);
}
