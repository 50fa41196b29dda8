// A scale, a minimum, 4 bytes of fifth bits, and 16 bytes of nibbles.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let group = nibbles($w_codes(block + 8u, quad), 0.0, $w_half(block), -$w_half(block + 2u));
  return with_fifth_bits(group, $w_word(block + 4u), quad);
}
