// A float32 scale and minimum, and 32 unsigned bytes.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let scale = bitcast<f32>($w_word(block));
  return Group($w_codes(block + 8u, quad), $w_codes(block + 24u, quad), 0.0, vec2f(scale), -bitcast<f32>($w_word(block + 4u)));
}
