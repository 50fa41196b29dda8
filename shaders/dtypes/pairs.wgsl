// Arithmetic on 64 bits without a sign, as a pair of words. The low word comes first.

fn pair_sum(a: vec2u, b: vec2u) -> vec2u { return a + b + vec2u(0u, u32(a.x + b.x < a.x)); }
fn pair_difference(a: vec2u, b: vec2u) -> vec2u { return a - b - vec2u(0u, u32(a.x < b.x)); }
fn pair_negated_if(x: vec2u, negates: bool) -> vec2u { return select(x, pair_difference(vec2u(), x), negates); }
fn pair_less(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn pair_product(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x * b.x, multiply_high(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// For a count below 64. WGSL takes a count modulo 32, so the bits that cross over move in two steps.
fn pair_left(x: vec2u, count: u32) -> vec2u {
  let within = count & 31u;
  let moved = vec2u(x.x << within, (x.y << within) | ((x.x >> 1u) >> (31u - within)));
  return select(moved, vec2u(0u, moved.x), count >= 32u);
}

fn pair_right(x: vec2u, count: u32) -> vec2u {
  let within = count & 31u;
  let moved = vec2u((x.x >> within) | ((x.y << 1u) << (31u - within)), x.y >> within);
  return select(moved, vec2u(moved.y, 0u), count >= 32u);
}

fn pair_leading_zeros(x: vec2u) -> u32 {
  return select(countLeadingZeros(x.y), 32u + countLeadingZeros(x.x), x.y == 0u);
}

// By long division, for a divisor that is not zero.
fn pair_quotient(dividend: vec2u, divisor: vec2u) -> vec2u {
  if ((dividend.y | divisor.y) == 0u) { return vec2u(dividend.x / divisor.x, 0u); }
  var quotient = vec2u();
  var rest = dividend;
  for (var place = i32(pair_leading_zeros(divisor)) - i32(pair_leading_zeros(dividend)); place >= 0; place--) {
    let part = pair_left(divisor, u32(place));
    let fits = !pair_less(rest, part);
    rest = select(rest, pair_difference(rest, part), fits);
    quotient = pair_left(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return quotient;
}

// The leading 32 bits are converted. Their last is set if any bit follows, so that only a true tie rounds as one.
fn pair_to_float(x: vec2u) -> f32 {
  let zeros = min(pair_leading_zeros(x), 32u);
  let leading = pair_left(x, zeros);
  return f32(leading.y | u32(leading.x != 0u)) * bitcast<f32>((159u - zeros) << 23u);
}

// For a float from 0 up to 2^64. It drops the fraction.
fn float_to_pair(x: f32) -> vec2u {
  let high = floor(x * 0x1p-32f);
  return vec2u(u32(x - high * 0x1p32f), u32(high));
}
