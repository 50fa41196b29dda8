// Exponentials, logarithms and their kin. The built-ins are undefined at the edges and inexact near zero and one.

const LN_2 = 0.6931471805599453;

// Subnormal results are flushed to zero, as a GPU may do anyway.
fn safe_exp(x: f32) -> f32 {
  let inside = select(exp(clamp(x, -87.34, 88.0)), 0.0, x < -87.34);
  if (x <= 88.0 && !is_nan(x)) { return inside; }
  // Some drivers overflow early.
  return select(select(exp(x - 1.0) * 2.718281828, infinity(), x > 88.72284), x, is_nan(x));
}

fn expm1(x: f32) -> f32 {
  let tail = 1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0 + x * (1.0 / 40320.0)));
  let series = x + x * x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * tail)));
  return select(safe_exp(x) - 1.0, series, abs(x) < 0.5);
}

// log(1 + x) as 2 atanh(x / (2 + x)), for x from -0.35 to 0.5.
fn log1p_series(x: f32) -> f32 {
  let s = x / (2.0 + x);
  let z = s * s;
  return 2.0 * s * (1.0 + z * (1.0 / 3.0 + z * (0.2 + z * (1.0 / 7.0 + z * (1.0 / 9.0)))));
}

fn safe_log(x: f32) -> f32 {
  let inside = select(log(x), log1p_series(x - 1.0), (x > 0.65) & (x < 1.5));
  let edge = select(select(x, not_a_number(), x < 0.0), -infinity(), x == 0.0);
  return select(select(edge, x, is_nan(x)), inside, (x > 0.0) & is_finite(x));
}

fn log1p(x: f32) -> f32 {
  return select(safe_log(1.0 + x), log1p_series(x), (x > -0.35) & (x < 0.5));
}

fn safe_sqrt(x: f32) -> f32 {
  return select(select(x, not_a_number(), x < 0.0), sqrt(x), (x > 0.0) & is_finite(x));
}

fn safe_rsqrt(x: f32) -> f32 { return divide(1.0, safe_sqrt(x)); }

fn sigmoid(x: f32) -> f32 {
  let small = safe_exp(-abs(x));
  return select(small, 1.0, x >= 0.0) / (1.0 + small);
}

fn sigmoid_slope(x: f32) -> f32 {
  let small = safe_exp(-abs(x));
  return small / ((1.0 + small) * (1.0 + small));
}

fn softplus(x: f32) -> f32 { return max(x, 0.0) + log1p(safe_exp(-abs(x))); }

// Some drivers compute tanh as sinh / cosh, which overflows past 44.
fn safe_tanh(x: f32) -> f32 {
  let z = x * x;
  let series = x + x * z * (-1.0 / 3.0 + z * (2.0 / 15.0 + z * (-17.0 / 315.0 + z * (62.0 / 2835.0))));
  let far = with_sign_of(1.0 - 2.0 / (exp(2.0 * min(abs(x), 10.0)) + 1.0), x);
  return select(far, series, (abs(x) < 0.25) | is_nan(x));
}

// Half of exp(x), which is still finite a little past the point where exp(x) is not.
fn half_exp(x: f32) -> f32 { return safe_exp(x - LN_2); }

fn safe_sinh(x: f32) -> f32 {
  let grown = expm1(abs(x));
  return with_sign_of(select(half_exp(abs(x)), 0.5 * (grown + grown / (grown + 1.0)), abs(x) < 20.0), x);
}

fn safe_cosh(x: f32) -> f32 {
  let grown = safe_exp(abs(x));
  return select(half_exp(abs(x)), 0.5 * (grown + 1.0 / grown), abs(x) < 20.0);
}

fn safe_asinh(x: f32) -> f32 {
  let a = abs(x);
  return with_sign_of(select(safe_log(a) + LN_2, log1p(a + a * a / (1.0 + sqrt(1.0 + a * a))), a < 1e6), x);
}

fn safe_acosh(x: f32) -> f32 {
  let t = x - 1.0;
  let inside = select(safe_log(x) + LN_2, log1p(t + safe_sqrt(t * (t + 2.0))), x < 1e6);
  return select(inside, not_a_number(), x < 1.0);
}

fn safe_atanh(x: f32) -> f32 {
  let a = abs(x);
  return select(with_sign_of(0.5 * log1p(2.0 * a / (1.0 - a)), x), not_a_number(), a > 1.0);
}

// The Taylor series near zero, and formula 7.1.26 of Abramowitz and Stegun elsewhere.
fn erf(x: f32) -> f32 {
  let z = x * x;
  let tail = -1.0 / 42.0 + z * (1.0 / 216.0 + z * (-1.0 / 1320.0 + z * (1.0 / 9360.0 + z * (-1.0 / 75600.0))));
  let series = 1.1283791670955126 * x * (1.0 + z * (-1.0 / 3.0 + z * (0.1 + z * tail)));
  let t = 1.0 / (1.0 + 0.3275911 * abs(x));
  let fit = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return select(with_sign_of(1.0 - fit * exp(-min(z, 80.0)), x), series, (abs(x) < 0.8) | is_nan(x));
}

// erfc(a) exp(a^2) / t is fitted as a polynomial in t = 1 / (1 + 0.4 a), for a from 0 to where the result vanishes.
fn erfc(x: f32) -> f32 {
  let a = min(abs(x), 10.0);
  let t = 1.0 / (1.0 + 0.4 * a);
  let tail = 0.0812186912 + t * (0.0858685683 + t * (0.0858008892 + t * (-0.141188015 + t * 0.0414298978)));
  let fit = t * (0.225635589 + t * (0.226420152 + t * (0.202049981 + t * (0.192764308 + t * tail))));
  // The square of a's leading bits is exact, and the error of a rounded square would be multiplied by 100.
  let leading = bitcast<f32>(bitcast<u32>(a) & 0xfffff000u);
  let above = fit * safe_exp(-leading * leading) * exp((leading - a) * (leading + a));
  return select(select(above, 2.0 - above, x < 0.0), x, is_nan(x));
}

fn pow_f32(base: f32, exponent: f32) -> f32 {
  if (is_zero(exponent) || equal_f32(base, 1.0) == 1) { return 1.0; }
  if (either_nan(base, exponent)) { return not_a_number(); }
  let is_whole = floor(exponent) == exponent;
  // Small whole powers are multiplied out, so that they are exact where they can be.
  if (is_whole && abs(exponent) <= 32.0) {
    var result = 1.0;
    var square = base;
    for (var rest = u32(abs(exponent)); rest > 0u; rest >>= 1u) {
      if ((rest & 1u) == 1u) { result *= square; }
      square *= square;
    }
    return select(result, divide(1.0, result), exponent < 0.0);
  }
  if (base < 0.0 && is_finite(base) && !is_whole) { return not_a_number(); }
  let magnitude = select(safe_exp(exponent * safe_log(abs(base))), 1.0, base == -1.0);
  let is_odd = is_whole && floor(0.5 * exponent) != 0.5 * exponent;
  return select(magnitude, with_sign_of(magnitude, base), is_odd);
}
