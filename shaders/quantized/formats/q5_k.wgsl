// As q4_k, with 32 bytes of fifth bits before the nibbles. Each group has one bit of every byte.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let scaling = six_bit_pair(vec3u($w_word(block + 4u), $w_word(block + 8u), $w_word(block + 12u)), index);
  let at = block + 48u + 32u * (index >> 1u);
  let low = bits_at($w_codes(at, quad), 4u * (index & 1u), 15u) + 16u * bits_at($w_codes(block + 16u, quad), index, 1u);
  let high = bits_at($w_codes(at + 16u, quad), 4u * (index & 1u), 15u) + 16u * bits_at($w_codes(block + 32u, quad), index, 1u);
  return Group(low, high, 0.0, vec2f($w_half(block) * scaling.x), $w_half(block + 2u) * scaling.y);
}
