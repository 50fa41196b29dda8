// A row's largest value and its sum of exp(x - largest).

alias Partial = vec2f;

fn nothing() -> Partial { return vec2f(LOWEST_FINITE, 0.0); }

fn combine(a: Partial, b: Partial) -> Partial {
  let largest = max(a.x, b.x);
  return vec2f(largest, dot(vec2f(a.y, b.y), decay(vec4f(a.x, b.x, a.x, b.x) - largest).xy));
}
