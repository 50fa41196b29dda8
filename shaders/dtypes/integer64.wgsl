// The elementwise primitives on int64 or uint64, each under its own name.

const SIGN_$dtype = vec2u(0u, select(0u, 0x80000000u, $signed));

fn is_negative_$dtype(x: vec2u) -> bool { return (x.y & SIGN_$dtype.y) != 0u; }

fn Equal_$dtype(a: vec2u, b: vec2u) -> i32 { return i32(all(a == b)); }
fn Less_$dtype(a: vec2u, b: vec2u) -> i32 { return i32(pair_less(a ^ SIGN_$dtype, b ^ SIGN_$dtype)); }
fn LessEqual_$dtype(a: vec2u, b: vec2u) -> i32 { return 1 - Less_$dtype(b, a); }

fn Abs_$dtype(x: vec2u) -> vec2u { return pair_negated_if(x, is_negative_$dtype(x)); }
fn Neg_$dtype(x: vec2u) -> vec2u { return pair_negated_if(x, true); }
fn Relu_$dtype(x: vec2u) -> vec2u { return select(x, vec2u(), is_negative_$dtype(x)); }
fn Sign_$dtype(x: vec2u) -> vec2u { return pair_negated_if(vec2u(u32(any(x != vec2u())), 0u), is_negative_$dtype(x)); }

fn Add_$dtype(a: vec2u, b: vec2u) -> vec2u { return pair_sum(a, b); }
fn Sub_$dtype(a: vec2u, b: vec2u) -> vec2u { return pair_difference(a, b); }
fn Mul_$dtype(a: vec2u, b: vec2u) -> vec2u { return pair_product(a, b); }
fn Maximum_$dtype(a: vec2u, b: vec2u) -> vec2u { return select(a, b, Less_$dtype(a, b) == 1); }
fn Minimum_$dtype(a: vec2u, b: vec2u) -> vec2u { return select(a, b, Less_$dtype(b, a) == 1); }

fn FloorDiv_$dtype(a: vec2u, b: vec2u) -> vec2u {
  if (all(b == vec2u())) { return b; }
  let signs_differ = is_negative_$dtype(a) != is_negative_$dtype(b);
  let truncated = pair_negated_if(pair_quotient(Abs_$dtype(a), Abs_$dtype(b)), signs_differ);
  return pair_difference(truncated, vec2u(u32(signs_differ & any(pair_product(truncated, b) != a)), 0u));
}

fn Mod_$dtype(a: vec2u, b: vec2u) -> vec2u {
  return select(pair_difference(a, pair_product(FloorDiv_$dtype(a, b), b)), b, all(b == vec2u()));
}

fn Pow_$dtype(base: vec2u, exponent: vec2u) -> vec2u {
  var result = vec2u(1u, 0u);
  if (is_negative_$dtype(exponent) && any(Abs_$dtype(base) != result)) { return vec2u(); }
  var square = base;
  for (var rest = Abs_$dtype(exponent); any(rest != vec2u()); rest = pair_right(rest, 1u)) {
    if ((rest.x & 1u) == 1u) { result = pair_product(result, square); }
    square = pair_product(square, square);
  }
  return result;
}

fn BitwiseAnd_$dtype(a: vec2u, b: vec2u) -> vec2u { return a & b; }
fn BitwiseOr_$dtype(a: vec2u, b: vec2u) -> vec2u { return a | b; }
fn BitwiseXor_$dtype(a: vec2u, b: vec2u) -> vec2u { return a ^ b; }

fn LeftShift_$dtype(a: vec2u, b: vec2u) -> vec2u {
  return select(vec2u(), pair_left(a, b.x), pair_less(b, vec2u(64u, 0u)));
}

// A negative number is shifted as its complement, so that ones come in.
fn RightShift_$dtype(a: vec2u, b: vec2u) -> vec2u {
  let fill = vec2u(select(0u, 0xffffffffu, is_negative_$dtype(a)));
  return select(vec2u(), pair_right(a ^ fill, b.x), pair_less(b, vec2u(64u, 0u))) ^ fill;
}

fn $dtype_to_float(x: vec2u) -> f32 {
  return pair_to_float(Abs_$dtype(x)) * select(1.0, -1.0, is_negative_$dtype(x));
}

fn float_to_$dtype(x: f32) -> vec2u {
  let end = select(0x1p64f, 0x1p63f, $signed);
  let held = clamp(x, select(0.0, -end, $signed), end);
  let whole = pair_negated_if(float_to_pair(abs(held)), held < 0.0);
  return select(select(whole, ~SIGN_$dtype, x >= end), vec2u(), is_nan(x));
}
