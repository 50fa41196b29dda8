// Softmax cross-entropy against class indices. One kernel gives each row's loss and its slope.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let sums = softmax_sums(row, i32(id.local));
  let label = labels[row.index];
  let is_ignored = params.ignores == 1 && label == params.ignored_label;
  let chosen = row.start + clamp(label, 0, params.length - 1);

  if (row.is_leader) {
    if (!is_ignored && (label < 0 || label >= params.length)) { report_failure(label); }
    losses[row.index] = select(safe_log(sums.y) - (logits[chosen >> 2u][chosen & 3] - sums.x), 0.0, is_ignored);
  }
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let slope = decay(logits[index >> 2u] - sums.x) / sums.y - vec4f(index + LANES_OF_QUAD == vec4i(chosen));
    write_in_row(row, index, select(slope, vec4f(), is_ignored));
  }
}
