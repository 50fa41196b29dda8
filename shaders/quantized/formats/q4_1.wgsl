// A scale, a minimum, and 16 bytes of nibbles.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  return nibbles($w_codes(block + 4u, quad), 0.0, $w_half(block), -$w_half(block + 2u));
}
