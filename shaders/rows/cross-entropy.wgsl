// Softmax cross-entropy against class indices. One kernel gives each row's loss and its gradient for the logits.

// The index of the label's logit, or -1 in a row that is ignored.
var<private> chosen: i32;

fn summarize(row: Row, sums: Partial) -> vec4f {
  let normalizer = normalizer_of(sums);
  let label = labels[row.index];
  let is_ignored = params.ignores == 1 && label == params.ignored_label;
  let at = row.origin + clamp(label, 0, params.length - 1);
  chosen = select(at, -1, is_ignored);
  if (row.is_leader) {
    if (!is_ignored && (label < 0 || label >= params.length)) { report_failure(label); }
    losses[row.index] = select(safe_log(normalizer) - (source(at >> 2u)[at & 3] - sums.x), 0.0, is_ignored);
  }
  return vec4f(sums.x, divide(1.0, normalizer), 0.0, 0.0);
}

fn rewritten(row: Row, summary: vec4f, index: i32, values: vec4f) -> vec4f {
  let slope = decay(values - summary.x) * summary.y - vec4f(index + LANES_OF_QUAD == vec4i(chosen));
  return select(slope, vec4f(), chosen < 0);
}
