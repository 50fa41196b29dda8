// Every format unpacks to groups of 32 codes, a byte each. A value is `(code - zero) * scale - offset`.
// `Words` holds the codes of a whole half of a group, or of one quad of that half.

alias Words = $words;

struct Group { low: Words, high: Words, zero: f32, scales: vec2f, offset: f32 }

fn bits_at(words: Words, shift: u32, mask: u32) -> Words { return (words >> Words(shift)) & Words(mask * 0x01010101u); }

// The two nibbles of each byte belong to the two halves.
fn nibbles(words: Words, zero: f32, scale: f32, offset: f32) -> Group {
  return Group(bits_at(words, 0u, 15u), bits_at(words, 4u, 15u), zero, vec2f(scale), offset);
}

// Bit i of `bits` is the fifth bit of code i. The product moves four neighbouring bits into four bytes.
fn with_fifth_bits(group: Group, bits: u32, quad: u32) -> Group {
  let own = Words(bits) >> (4u * (quad + Words($lanes)));
  let low = ((own & Words(15u)) * 0x02040810u) & Words(0x10101010u);
  let high = (((own >> Words(16u)) & Words(15u)) * 0x02040810u) & Words(0x10101010u);
  return Group(group.low | low, group.high | high, group.zero, group.scales, group.offset);
}

// Masks and exact products stand for shifts, which a software adapter does slowly.
fn codes_in(word: u32) -> vec4f {
  return vec4f(vec4u(word) & vec4u(0xffu, 0xff00u, 0xff0000u, 0xff000000u)) * vec4f(1.0, 0x1p-8f, 0x1p-16f, 0x1p-24f);
}

// Eight scales and eight minima of six bits each lie in three words.
fn six_bit_pair(words: vec3u, index: u32) -> vec2f {
  let bytes = (words >> vec3u(8u * (index & 3u))) & vec3u(255u);
  let late = vec2u(bytes.z & 15u, bytes.z >> 4u) | ((bytes.xy >> vec2u(6u)) * 16u);
  return vec2f(select(late, bytes.xy & vec2u(63u), index < 4u));
}
