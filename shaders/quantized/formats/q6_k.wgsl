// Eight groups: 128 bytes of nibbles, 64 bytes of upper bits in pairs, a signed byte that scales each half group, and a scale.

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let lower = block + 64u * (index >> 2u) + 32u * (index & 1u);
  let upper = block + 128u + 32u * (index >> 2u);
  let shifts = vec2u(index & 2u, index & 3u) * 2u;
  let low = bits_at($w_codes(lower, quad), shifts.x, 15u) + 16u * bits_at($w_codes(upper, quad), shifts.y, 3u);
  let high = bits_at($w_codes(lower + 16u, quad), shifts.x, 15u) + 16u * bits_at($w_codes(upper + 16u, quad), shifts.y, 3u);
  let scales = codes_in($w_short(block + 192u + 2u * index) ^ 0x8080u).xy - 128.0;
  return Group(low, high, 32.0, $w_half(block + 208u) * scales, 0.0);
}
