// Layer normalisation, or without CENTERED, RMS normalisation. It also writes each row's mean and 1 / deviation.

// Four consecutive values of eight, from `first` on.
fn between(low: vec4f, high: vec4f, first: i32) -> vec4f {
  let even = select(low, vec4f(low.zw, high.xy), first >= 2);
  return select(even, vec4f(even.yzw, select(high.x, high.z, first >= 2)), (first & 1) == 1);
}

// Where the length is odd, a row's `vec4`s straddle those of the gain and the offset.
fn weights_at(quad: i32) -> mat2x4f {
  let at = clamp(quad, 0, (params.length - 1) >> 2u);
  return mat2x4f(gain[at], offset_at(at));
}

// The upper weights of the last `vec4`, which for a thread that has a row to itself are the lower ones of the next.
var<private> high: mat2x4f;

fn summarize(row: Row, moments: Partial) -> vec4f {
  let is_huge = moments.w > 0x1p-40f;
  let variance = divide(select(moments.z, moments.w, is_huge), f32(params.length));
  let inverse = safe_rsqrt(variance + select(params.epsilon, 0.0, is_huge)) * select(1.0, SHRINK, is_huge);
  if (row.is_leader) {
    means[row.index] = moments.y;
    inverses[row.index] = inverse;
  }
  high = weights_at((row.first_quad - row.origin) >> 2u);
  return vec4f(moments.y, inverse, 0.0, 0.0);
}

fn rewritten(row: Row, summary: vec4f, index: i32, values: vec4f) -> vec4f {
  let column = index - row.origin;
  var weights = high;
  if (WIDTH == 4 || TEAM > 1) { weights = weights_at(column >> 2u); }
  if (WIDTH == 1) {
    high = weights_at((column >> 2u) + 1);
    weights = mat2x4f(between(weights[0], high[0], column & 3), between(weights[1], high[1], column & 3));
  }
  return (values - summary.x) * summary.y * weights[0] + weights[1];
}
