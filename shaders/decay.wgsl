// The running maximum starts here and not at -Infinity, because a masked value minus that maximum would be NaN.
const LOWEST_FINITE = -0x1.fffffep+127f;

// exp(x) for x <= 0. The built-in is undefined for minus infinity and NaN.
fn decay(x: vec4f) -> vec4f {
  let nan = (bitcast<vec4i>(x) & vec4i(0x7fffffff)) > vec4i(0x7f800000);
  return select(select(exp(x), vec4f(), x < vec4f(-87.34)), x, nan);
}
