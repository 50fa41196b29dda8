// A scale, and 16 bytes of nibbles, each of which picks one of 16 uneven levels.

// The four words hold the levels plus 128, a byte each: -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89 and 113.
fn $w_levels(codes: Words) -> Words {
  var levels = Words();
  for (var shift = 0u; shift < 32u; shift += 8u) {
    let code = codes >> Words(shift);
    let is_odd = (code & Words(4u)) != Words();
    let early = select(Words(0x3f2d1801u), Words(0x766a5d4fu), is_odd);
    let late = select(Words(0xa6998d81u), Words(0xf1d9c5b5u), is_odd);
    let word = select(early, late, (code & Words(8u)) != Words());
    levels |= ((word >> (8u * (code & Words(3u)))) & Words(255u)) << Words(shift);
  }
  return levels;
}

fn $w_decode(block: u32, index: u32, quad: u32) -> Group {
  let group = nibbles($w_codes(block + 2u, quad), 128.0, $w_half(block), 0.0);
  return Group($w_levels(group.low), $w_levels(group.high), group.zero, group.scales, group.offset);
}
