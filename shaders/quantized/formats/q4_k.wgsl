// Eight groups: two scales, 12 bytes that scale each group and its minimum, and 128 bytes. Two groups share 32 of those.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let scaling = six_bit_pair(vec3u($w_word(block + 4u), $w_word(block + 8u), $w_word(block + 12u)), index);
  let at = block + 16u + 32u * (index >> 1u);
  let low = bits_at($w_codes(at, quad), 4u * (index & 1u), 15u);
  let high = bits_at($w_codes(at + 16u, quad), 4u * (index & 1u), 15u);
  return Group(low, high, 0.0, vec2f($w_half(block) * scaling.x), $w_half(block + 2u) * scaling.y);
}
