// A scale, 4 bytes of fifth bits, and 16 bytes of nibbles.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  return with_fifth_bits(nibbles($w_codes(block + 6u, quad), 16.0, $w_half(block), 0.0), $w_word(block + 2u), quad);
}
