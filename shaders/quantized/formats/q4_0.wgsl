// A scale, and 16 bytes of nibbles.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  return nibbles($w_codes(block + 2u, quad), 8.0, $w_half(block), 0.0);
}
