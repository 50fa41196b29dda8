// The elementwise primitives on uint32, each under its own name.

fn Abs_uint32(x: u32) -> u32 { return x; }
fn Neg_uint32(x: u32) -> u32 { return 0u - x; }
fn Relu_uint32(x: u32) -> u32 { return x; }
fn Sign_uint32(x: u32) -> u32 { return min(x, 1u); }

fn Add_uint32(a: u32, b: u32) -> u32 { return a + b; }
fn Sub_uint32(a: u32, b: u32) -> u32 { return a - b; }
fn Mul_uint32(a: u32, b: u32) -> u32 { return a * b; }
fn FloorDiv_uint32(a: u32, b: u32) -> u32 { return select(a / b, 0u, b == 0u); }
fn Mod_uint32(a: u32, b: u32) -> u32 { return a % b; }
fn Maximum_uint32(a: u32, b: u32) -> u32 { return max(a, b); }
fn Minimum_uint32(a: u32, b: u32) -> u32 { return min(a, b); }
fn Pow_uint32(base: u32, exponent: u32) -> u32 { return u32(whole_power(i32(base), exponent)); }

fn BitwiseAnd_uint32(a: u32, b: u32) -> u32 { return a & b; }
fn BitwiseOr_uint32(a: u32, b: u32) -> u32 { return a | b; }
fn BitwiseXor_uint32(a: u32, b: u32) -> u32 { return a ^ b; }
fn LeftShift_uint32(a: u32, b: u32) -> u32 { return select(0u, a << b, b < 32u); }
fn RightShift_uint32(a: u32, b: u32) -> u32 { return select(0u, a >> b, b < 32u); }

fn Equal_uint32(a: u32, b: u32) -> i32 { return i32(a == b); }
fn Less_uint32(a: u32, b: u32) -> i32 { return i32(a < b); }
fn LessEqual_uint32(a: u32, b: u32) -> i32 { return i32(a <= b); }

fn uint32_to_float(x: u32) -> f32 { return f32(x); }

// WGSL clamps to 4294967040 and leaves NaN open.
fn float_to_uint32(x: f32) -> u32 {
  return select(select(u32(max(x, 0.0)), 0xffffffffu, x >= 0x1p32f), 0u, is_nan(x));
}
