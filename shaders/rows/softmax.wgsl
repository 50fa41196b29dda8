// softmax, or with LOGARITHM its logarithm, along the last axis.

fn summarize(row: Row, sums: Partial) -> vec4f {
  return vec4f(sums.x, divide(1.0, normalizer_of(sums)), safe_log(normalizer_of(sums)), 0.0);
}

fn rewritten(row: Row, summary: vec4f, index: i32, values: vec4f) -> vec4f {
  if (LOGARITHM) { return values - summary.x - summary.z; }
  return decay(values - summary.x) * summary.y;
}
