// A scale, and 32 signed bytes.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let signs = Words(0x80808080u);
  return Group($w_codes(block + 2u, quad) ^ signs, $w_codes(block + 18u, quad) ^ signs, 128.0, vec2f($w_half(block)), 0.0);
}
