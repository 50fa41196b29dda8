// Softmax cross-entropy against class indices. One kernel gives each row's loss and its gradient for the logits.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let sums = fold_row(row, i32(id.local));
  let normalizer = normalizer_of(sums);
  let label = labels[row.index];
  let is_ignored = params.ignores == 1 && label == params.ignored_label;
  let chosen = row.origin + clamp(label, 0, params.length - 1);

  if (row.is_leader) {
    if (!is_ignored && (label < 0 || label >= params.length)) { report_failure(label); }
    losses[row.index] = select(safe_log(normalizer) - (source(chosen)[chosen & 3] - sums.x), 0.0, is_ignored);
  }
  let factor = divide(1.0, normalizer);
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let slope = decay(source(index) - sums.x) * factor - vec4f(index + LANES_OF_QUAD == vec4i(chosen));
    write_in_row(row, index, select(slope, vec4f(), is_ignored));
  }
}
