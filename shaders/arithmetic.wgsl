// Comparison, division and conversion, with TensorFlow's results where WGSL promises none or others.

fn either_nan(a: f32, b: f32) -> bool { return is_nan(a) | is_nan(b); }

fn equal_f32(a: f32, b: f32) -> i32 { return i32((a == b) & !either_nan(a, b)); }
fn less_f32(a: f32, b: f32) -> i32 { return i32((a < b) & !either_nan(a, b)); }
fn less_equal_f32(a: f32, b: f32) -> i32 { return i32((a <= b) & !either_nan(a, b)); }
fn equal_i32(a: i32, b: i32) -> i32 { return i32(a == b); }
fn less_i32(a: i32, b: i32) -> i32 { return i32(a < b); }
fn less_equal_i32(a: i32, b: i32) -> i32 { return i32(a <= b); }

fn relu_f32(x: f32) -> f32 { return select(0.0, x, (x > 0.0) | is_nan(x)); }
fn relu_i32(x: i32) -> i32 { return max(x, 0); }
fn sign_f32(x: f32) -> f32 { return select(sign(x), x, is_nan(x)); }
fn sign_i32(x: i32) -> i32 { return sign(x); }

fn is_zero(x: f32) -> bool { return (bitcast<i32>(x) & 0x7fffffff) == 0; }

fn with_sign_of(magnitude: f32, x: f32) -> f32 {
  return bitcast<f32>((bitcast<u32>(magnitude) & 0x7fffffffu) | (bitcast<u32>(x) & 0x80000000u));
}

// A float's digits, as a number from 1 up to 2.
fn significand(bits: u32) -> f32 { return bitcast<f32>((bits & 0x7fffffu) | 0x3f800000u); }

// Those digits as a whole number, from 2^23 up to 2^24.
fn whole_digits(x: f32) -> u32 { return bitcast<u32>(x) - 0x3f000000u; }

// WGSL's `/` may be 2.5 units in the last place off, so that 41.0 / 41.0 is below 1. This divides the significands, and
// corrects their quotient by its remainder. That is found in integers, since `fma` need not be fused.
// It has no shifts, which a software adapter does one lane at a time.
fn divide(a: f32, b: f32) -> f32 {
  let a_bits = bitcast<u32>(a);
  let b_bits = bitcast<u32>(b);
  let dividend = significand(a_bits);
  let divisor = significand(b_bits);
  // One step of the exponent, if the dividend must be doubled for a quotient from 1 up to 2.
  let doubling = u32(dividend < divisor) * 0x800000u;
  let inverse = 1.0 / divisor;
  let estimate = clamp(bitcast<f32>(bitcast<u32>(dividend) + doubling) * inverse, 1.0, 0x1.fffffep0f);
  // Both products overflow, but their difference is small, so its 32 bits are right.
  let remainder = whole_digits(dividend) * (0x800000u + doubling) - whole_digits(estimate) * whole_digits(divisor);
  let quotient = estimate + round(f32(bitcast<i32>(remainder)) * inverse * 0x1p-23f) * 0x1p-23f;

  let a_exponent = a_bits & 0x7f800000u;
  let b_exponent = b_bits & 0x7f800000u;
  let scaling = a_exponent - b_exponent - doubling;
  let bits = (bitcast<u32>(quotient) + scaling) | ((a_bits ^ b_bits) & 0x80000000u);
  // Zero, infinity, NaN and subnormals, as operands or as the result, are left to the plain division.
  let exponents = vec3u(a_exponent, b_exponent, scaling + 0x3f800000u) - 0x800000u;
  return select(a / b, bitcast<f32>(bits), max(max(exponents.x, exponents.y), exponents.z) < 0x7f000000u);
}

fn divide_no_nan(a: f32, b: f32) -> f32 { return select(divide(a, b), 0.0, is_zero(b)); }

fn int32_to_float(x: i32) -> f32 { return f32(x); }

// WGSL clamps to 2147483520 and leaves NaN open.
fn float_to_int32(x: f32) -> i32 {
  return select(select(i32(x), 2147483647, x >= 2147483648.0), 0, is_nan(x));
}

fn floor_div_f32(a: f32, b: f32) -> f32 { return floor(divide(a, b)); }

fn floor_div_i32(a: i32, b: i32) -> i32 {
  let truncated = a / b;
  return select(truncated - i32((truncated * b != a) & ((a < 0) != (b < 0))), 0, b == 0);
}

// Long division of the mantissas, which is exact however large the quotient is.
fn remainder_of_magnitudes(a: f32, b: f32) -> f32 {
  if (a < b) { return a; }
  let a_bits = bitcast<u32>(a);
  let b_bits = bitcast<u32>(b);
  let divisor = (b_bits & 0x7fffffu) | 0x800000u;
  var rest = ((a_bits & 0x7fffffu) | 0x800000u) % divisor;
  for (var shift = i32(a_bits >> 23u) - i32(b_bits >> 23u); shift > 0; shift -= 8) {
    rest = (rest << u32(min(shift, 8))) % divisor;
  }
  return f32(rest) * 0x1p-23f * bitcast<f32>(b_bits & 0x7f800000u);
}

fn mod_f32(a: f32, b: f32) -> f32 {
  if (!is_finite(a) || is_nan(b) || is_zero(b)) { return not_a_number(); }
  let rest = with_sign_of(remainder_of_magnitudes(abs(a), abs(b)), a);
  return select(rest, rest + b, (rest != 0.0) & ((a < 0.0) != (b < 0.0)));
}

// Not `%`, whose sign for negative operands some drivers get wrong.
fn mod_i32(a: i32, b: i32) -> i32 {
  return select(a - floor_div_i32(a, b) * b, 0, b == 0);
}

fn whole_power(base: i32, exponent: u32) -> i32 {
  var result = 1;
  var square = base;
  for (var rest = exponent; rest > 0u; rest >>= 1u) {
    if ((rest & 1u) == 1u) { result *= square; }
    square *= square;
  }
  return result;
}

fn pow_i32(base: i32, exponent: i32) -> i32 {
  if (exponent < 0 && base != 1 && base != -1) { return 0; }
  return whole_power(base, u32(abs(exponent)));
}

// WGSL takes a count modulo 32.
fn left_shift(x: i32, count: i32) -> i32 { return select(0, x << u32(count), u32(count) < 32u); }
fn right_shift(x: i32, count: i32) -> i32 { return x >> min(u32(count), 31u); }
