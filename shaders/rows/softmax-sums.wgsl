// A row's largest value and its sum of exp(x - largest), found together in one pass.

alias Partial = vec2f;

fn nothing() -> Partial { return vec2f(LOWEST_FINITE, 0.0); }

fn combine(a: Partial, b: Partial) -> Partial {
  let largest = max(a.x, b.x);
  return vec2f(largest, dot(vec2f(a.y, b.y), decay(vec4f(a.x, b.x, a.x, b.x) - largest).xy));
}

fn softmax_sums(row: Row, local: i32) -> Partial {
  var partial = nothing();
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let values = select(vec4f(-infinity()), logits[index >> 2u], in_row(row, index));
    let largest = max(max(values.x, values.y), max(values.z, values.w));
    if (largest > partial.x) { partial = vec2f(largest, partial.y * decay(vec4f(partial.x - largest)).x); }
    partial.y += total(decay(values - partial.x));
  }
  let sums = across_team(partial, local);
  // A row of nothing but minus infinity has no distribution.
  return vec2f(sums.x, select(sums.y, not_a_number(), sums.y == 0.0));
}
