// Finds both halves of softmax-partial.wgsl together, in one pass.

fn fold_quad(before: Partial, quad: vec4f, wanted: vec4<bool>) -> Partial {
  var partial = before;
  let values = select(vec4f(-infinity()), quad, wanted);
  let largest = max(max(values.x, values.y), max(values.z, values.w));
  if (largest > partial.x) { partial = vec2f(largest, partial.y * decay(vec4f(partial.x - largest)).x); }
  partial.y += total(decay(values - partial.x));
  return partial;
}

// A row of nothing but minus infinity has no distribution.
fn normalizer_of(sums: Partial) -> f32 { return select(sums.y, not_a_number(), sums.y == 0.0); }
