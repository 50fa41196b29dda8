// A float32 scale and minimum, and 16 bytes of nibbles.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  return nibbles($w_codes(block + 8u, quad), 0.0, bitcast<f32>($w_word(block)), -bitcast<f32>($w_word(block + 4u)));
}
