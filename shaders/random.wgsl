// Philox 4x32-10 (Salmon et al., 2011). Four values come from one counter, so no thread depends on another.

fn philox(start: vec4u, first_key: vec2i) -> vec4u {
  var counter = start;
  var key = bitcast<vec2u>(first_key);
  for (var i = 0; i < 10; i++) {
    counter = vec4u(
      multiply_high(0xcd9e8d57u, counter.z) ^ counter.y ^ key.x,
      0xcd9e8d57u * counter.z,
      multiply_high(0xd2511f53u, counter.x) ^ counter.w ^ key.y,
      0xd2511f53u * counter.x);
    key += vec2u(0x9e3779b9u, 0xbb67ae85u);
  }
  return counter;
}

fn random_bits(index: i32, attempt: u32) -> vec4u {
  let call = bitcast<vec2u>(vec2i(params.call_low, params.call_high));
  return philox(vec4u(u32(place_of(index)) >> 2u, attempt, call), key_at(index));
}

// From 0 up to 1, in steps of 2^-24.
fn to_unit(bits: vec4u) -> vec4f { return vec4f(bits >> vec4u(8u)) * 0x1p-24f; }

fn box_muller(unit: vec2f) -> vec2f {
  let angle = 2.0 * PI * unit.y;
  return safe_sqrt(-2.0 * safe_log(1.0 - unit.x)) * vec2f(safe_cos(angle), safe_sin(angle));
}

fn to_normal(bits: vec4u) -> vec4f {
  let unit = to_unit(bits);
  return vec4f(box_muller(unit.xy), box_muller(unit.zw));
}

fn draw_uniform(index: i32) -> vec4f { return to_unit(random_bits(index, 0u)); }

fn draw_normal(index: i32) -> vec4f { return to_normal(random_bits(index, 0u)); }

fn draw_truncatedNormal(index: i32) -> vec4f {
  var sample = vec4f(3.0);
  for (var attempt = 0u; any(abs(sample) > vec4f(2.0)); attempt++) {
    sample = select(sample, to_normal(random_bits(index, attempt)), abs(sample) > vec4f(2.0));
  }
  return sample;
}

// Scales 64 random bits to the range, since 32 would favour some values of a large one.
fn scale_to_range(upper: u32, lower: u32) -> u32 {
  let range = bitcast<u32>(params.range);
  let fraction = upper * range;
  return multiply_high(upper, range) + u32(fraction + multiply_high(lower, range) < fraction);
}

fn draw_integer(index: i32) -> vec4i {
  let upper = random_bits(index, 0u);
  let lower = random_bits(index, 1u);
  var sample = vec4u();
  sample[$lane] = scale_to_range(upper[$lane], lower[$lane]);
  return bitcast<vec4i>(sample);
}

fn run(index: i32) {
  output[index >> 2u] = draw_$distribution(index);
}
