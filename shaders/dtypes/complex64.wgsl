// The elementwise primitives on complex64, each under its own name. The branch cuts are those of C and NumPy.
// The inverse functions use the forms in Kahan's "Branch Cuts for Complex Elementary Functions" (1987).

const ONE = vec2f(1.0, 0.0);

// `-x` may lose the sign of a zero, which says on which side of a cut a number lies.
fn Neg_complex64(z: vec2f) -> vec2f { return bitcast<vec2f>(bitcast<vec2u>(z) ^ vec2u(0x80000000u)); }
fn plus_real(z: vec2f, x: f32) -> vec2f { return vec2f(z.x + x, z.y); }

fn Imag_complex64(z: vec2f) -> f32 { return z.y; }
fn Equal_complex64(a: vec2f, b: vec2f) -> i32 { return equal_f32(a.x, b.x) & equal_f32(a.y, b.y); }
fn IsNaN_complex64(z: vec2f) -> i32 { return i32(either_nan(z.x, z.y)); }
fn IsInf_complex64(z: vec2f) -> i32 { return i32(is_inf(z.x) | is_inf(z.y)); }

// The squares of the parts could overflow, or vanish.
fn Abs_complex64(z: vec2f) -> f32 {
  let larger = maximum_f32(abs(z.x), abs(z.y));
  let ratio = divide_no_nan(min(abs(z.x), abs(z.y)), larger);
  return select(larger * sqrt(1.0 + ratio * ratio), infinity(), IsInf_complex64(z) == 1);
}

fn Add_complex64(a: vec2f, b: vec2f) -> vec2f { return a + b; }
fn Sub_complex64(a: vec2f, b: vec2f) -> vec2f { return a - b; }
fn Mul_complex64(a: vec2f, b: vec2f) -> vec2f { return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Smith's method, which divides by the larger part first.
fn Div_complex64(a: vec2f, b: vec2f) -> vec2f {
  let is_steep = abs(b.y) > abs(b.x);
  let top = select(a, vec2f(a.y, -a.x), is_steep);
  let bottom = select(b, vec2f(b.y, -b.x), is_steep);
  let ratio = divide_no_nan(bottom.y, bottom.x);
  let scale = bottom.x + bottom.y * ratio;
  let turned = select(Mul_complex64(top, vec2f(1.0, -ratio)), top, is_zero(ratio));
  return vec2f(divide(turned.x, scale), divide(turned.y, scale));
}

fn DivNoNan_complex64(a: vec2f, b: vec2f) -> vec2f {
  return select(Div_complex64(a, b), vec2f(), is_zero(b.x) & is_zero(b.y));
}

// A zero stays one beside an infinite factor.
fn times_sine(factor: f32, angle: f32) -> f32 { return select(factor * safe_sin(angle), angle, is_zero(angle)); }

fn Exp_complex64(z: vec2f) -> vec2f {
  let magnitude = safe_exp(z.x);
  return vec2f(magnitude * safe_cos(z.y), times_sine(magnitude, z.y));
}

fn Expm1_complex64(z: vec2f) -> vec2f {
  let half_sine = safe_sin(0.5 * z.y);
  return vec2f(expm1(z.x) * safe_cos(z.y) - 2.0 * half_sine * half_sine, times_sine(safe_exp(z.x), z.y));
}

fn Log_complex64(z: vec2f) -> vec2f { return vec2f(safe_log(Abs_complex64(z)), safe_atan2(z.y, z.x)); }

fn Log1p_complex64(z: vec2f) -> vec2f {
  let far = Log_complex64(plus_real(z, 1.0));
  return vec2f(select(far.x, 0.5 * log1p(z.x * (2.0 + z.x) + z.y * z.y), all(abs(z) < vec2f(0.5))), far.y);
}

fn Sqrt_complex64(z: vec2f) -> vec2f {
  let larger = safe_sqrt(0.5 * abs(z.x) + 0.5 * Abs_complex64(z));
  let smaller = select(divide_no_nan(0.5 * abs(z.y), larger), infinity(), is_inf(z.y));
  let root = select(vec2f(larger, smaller), vec2f(smaller, larger), z.x < 0.0);
  return vec2f(root.x, with_sign_of(root.y, z.y));
}

fn Rsqrt_complex64(z: vec2f) -> vec2f { return Div_complex64(ONE, Sqrt_complex64(z)); }

fn Pow_complex64(base: vec2f, exponent: vec2f) -> vec2f {
  // Small whole powers are multiplied out, so that they are exact where they can be.
  if (is_zero(exponent.y) && is_finite(exponent.x) && floor(exponent.x) == exponent.x && abs(exponent.x) <= 32.0) {
    var result = ONE;
    for (var i = 0.0; i < abs(exponent.x); i += 1.0) { result = Mul_complex64(result, base); }
    return select(result, Div_complex64(ONE, result), exponent.x < 0.0);
  }
  if (is_zero(base.x) && is_zero(base.y)) { return vec2f(select(not_a_number(), 0.0, exponent.x > 0.0)); }
  return Exp_complex64(Mul_complex64(exponent, Log_complex64(base)));
}

fn Sinh_complex64(z: vec2f) -> vec2f { return vec2f(safe_sinh(z.x) * safe_cos(z.y), times_sine(safe_cosh(z.x), z.y)); }
fn Cosh_complex64(z: vec2f) -> vec2f { return vec2f(safe_cosh(z.x) * safe_cos(z.y), times_sine(safe_sinh(z.x), z.y)); }
fn Sin_complex64(z: vec2f) -> vec2f { return Sinh_complex64(z.yx).yx; }
fn Cos_complex64(z: vec2f) -> vec2f { return Cosh_complex64(vec2f(z.y, -z.x)); }

// Past 40 it is flat, and the squares would soon overflow.
fn Tanh_complex64(z: vec2f) -> vec2f {
  let x = select(z.x, with_sign_of(40.0, z.x), abs(z.x) > 40.0);
  let parts = vec2f(safe_sinh(x), safe_cos(z.y));
  return parts * vec2f(safe_cosh(x), safe_sin(z.y)) / dot(parts, parts);
}

fn Sigmoid_complex64(z: vec2f) -> vec2f {
  let small = Exp_complex64(select(-z, z, z.x < 0.0));
  return Div_complex64(select(ONE, small, z.x < 0.0), plus_real(small, 1.0));
}

fn Asin_complex64(z: vec2f) -> vec2f {
  let below = Sqrt_complex64(plus_real(Neg_complex64(z), 1.0));
  let above = Sqrt_complex64(plus_real(z, 1.0));
  return vec2f(safe_atan2(z.x, Mul_complex64(below, above).x), safe_asinh(below.x * above.y - below.y * above.x));
}

fn Acos_complex64(z: vec2f) -> vec2f {
  let below = Sqrt_complex64(plus_real(Neg_complex64(z), 1.0));
  let above = Sqrt_complex64(plus_real(z, 1.0));
  return vec2f(2.0 * safe_atan2(below.x, above.x), safe_asinh(above.x * below.y - above.y * below.x));
}

fn Asinh_complex64(z: vec2f) -> vec2f { return Asin_complex64(z.yx).yx; }

fn Acosh_complex64(z: vec2f) -> vec2f {
  let angle = Acos_complex64(z);
  return vec2f(abs(angle.y), with_sign_of(angle.x, z.y));
}

fn Atanh_complex64(z: vec2f) -> vec2f { return 0.5 * (Log1p_complex64(z) - Log1p_complex64(Neg_complex64(z))); }
