// The built-in sine is good only to 2^-11 and only from -pi to pi, and the arctangent to 4096 ULP.

const PI = 3.141592653589793;

// The binary digits of 1 / (2 pi), after one word of zeros.
const TURN_DIGITS = array<u32, 8>(
  0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);

fn turn_digits_from(bit: u32) -> u32 {
  var digits = TURN_DIGITS;
  let shift = bit & 31u;
  return (digits[bit >> 5u] << shift) | ((digits[(bit >> 5u) + 1u] >> 1u) >> (31u - shift));
}

// sin(x + quarters * pi / 2), for x >= 0. The angle is reduced in 64-bit fixed point, as a fraction
// of a turn: integers are exact for any x, and no compiler can reassociate their rounding away.
fn sine_after_quarters(x: f32, quarters: u32) -> f32 {
  var angle = x;
  var quadrant = quarters;
  if (x > 0.25 * PI) {
    let bits = bitcast<u32>(x);
    let mantissa = (bits & 0x7fffffu) | 0x800000u;
    let first = (bits >> 23u) - 118u;
    let lower_digits = turn_digits_from(first + 32u);
    let turn = mantissa * turn_digits_from(first) + multiply_high(mantissa, lower_digits);
    let nearest = (turn + 0x20000000u) >> 30u;
    angle = (f32(bitcast<i32>(turn - (nearest << 30u))) + f32(mantissa * lower_digits) * 0x1p-32f) * (PI * 0x1p-31);
    quadrant += nearest;
  }
  let z = angle * angle;
  let sine = angle + angle * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
  let cosine = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0))));
  let magnitude = select(sine, cosine, (quadrant & 1u) == 1u);
  return select(not_a_number(), select(magnitude, -magnitude, (quadrant & 2u) == 2u), is_finite(x));
}

fn safe_sin(x: f32) -> f32 { return sine_after_quarters(abs(x), (bitcast<u32>(x) >> 31u) * 2u); }
fn safe_cos(x: f32) -> f32 { return sine_after_quarters(abs(x), 1u); }

// For a ratio from 0 to 1.
fn arctangent(ratio: f32) -> f32 {
  let is_steep = ratio > 0.41421356;
  let t = select(ratio, (ratio - 1.0) / (ratio + 1.0), is_steep);
  let z = t * t;
  let tail = 1.0 / 9.0 + z * (-1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0)));
  return select(0.0, 0.25 * PI, is_steep) + (t + t * z * (-1.0 / 3.0 + z * (0.2 + z * (-1.0 / 7.0 + z * tail))));
}

fn safe_atan2(y: f32, x: f32) -> f32 {
  let near = min(abs(x), abs(y));
  let far = max(abs(x), abs(y));
  var angle = arctangent(select(select(near / far, 1.0, is_inf(near)), 0.0, far == 0.0));
  angle = select(angle, 0.5 * PI - angle, abs(y) > abs(x));
  angle = select(angle, PI - angle, bitcast<i32>(x) < 0);
  return select(with_sign_of(angle, y), not_a_number(), either_nan(x, y));
}

fn safe_asin(x: f32) -> f32 { return safe_atan2(x, safe_sqrt((1.0 - x) * (1.0 + x))); }
fn safe_acos(x: f32) -> f32 { return safe_atan2(safe_sqrt((1.0 - x) * (1.0 + x)), x); }
