// float16 and bfloat16, by their bits. WGSL's own conversions may round either way, may flush subnormals, and give
// anything for a value that is not finite. Multiplications stand for left shifts, which a software adapter does slowly.

alias Wide_float16 = f32;
alias Wide_bfloat16 = f32;

fn decode_float16(bits: vec4u) -> vec4f {
  let magnitude = bits & vec4u(0x7fffu);
  let exponent_gap = select(vec4u(0x38000000u), vec4u(0x70000000u), magnitude >= vec4u(0x7c00u));
  let subnormal = bitcast<vec4u>(vec4f(vec4i(magnitude)) * 0x1p-24f);
  let wide = select(magnitude * 0x2000u + exponent_gap, subnormal, magnitude < vec4u(0x400u));
  return bitcast<vec4f>(wide | ((bits & vec4u(0x8000u)) * 0x10000u));
}

fn encode_float16(x: vec4f) -> vec4u {
  let bits = bitcast<vec4i>(x);
  let magnitude = bits & vec4i(0x7fffffff);
  // 65536 and all above it become infinity. Subnormals have the spacing of the lowest exponent, 2^-14.
  let held = min(magnitude, vec4i(0x47800000));
  let exponent = max(held & vec4i(0x7f800000), vec4i(0x38800000));
  // The value in units of its last place. Rounding up to 2048 of them carries into the exponent.
  let digits = round(bitcast<vec4f>(held) * bitcast<vec4f>(0x44000000 - (exponent - 0x40000000)));
  let encoded = vec4i(digits + vec4f(exponent - 0x38800000) * 0x1p-13f);
  let sign = select(vec4i(), vec4i(0x8000), bits < vec4i());
  return vec4u(select(encoded | sign, vec4i(0x7e00), magnitude > vec4i(0x7f800000)));
}

fn round_float16(x: f32) -> f32 { return decode_float16(encode_float16(vec4f(x))).x; }

fn decode_bfloat16(bits: vec4u) -> vec4f { return bitcast<vec4f>(bits * 0x10000u); }

// The float32 whose upper half is the nearest bfloat16. A tie goes to the even one.
fn nearest_bfloat16(x: vec4f) -> vec4u {
  let bits = bitcast<vec4u>(x);
  let rounded = bits + 0x7fffu + min(bits & vec4u(0x10000u), vec4u(1u));
  return select(rounded, vec4u(0x7fc00000u), (bits & vec4u(0x7fffffffu)) > vec4u(0x7f800000u));
}

fn encode_bfloat16(x: vec4f) -> vec4u { return nearest_bfloat16(x) >> vec4u(16u); }

fn round_bfloat16(x: f32) -> f32 { return bitcast<f32>(nearest_bfloat16(vec4f(x)).x & 0xffff0000u); }
