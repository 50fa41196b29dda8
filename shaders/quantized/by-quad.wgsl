// Unpacks `$w` four values at a time, for a kernel that takes it as any other operand.

fn $w_codes(byte: u32, quad: u32) -> Words { return $w_word(byte + 4u * quad); }

fn $w_unpack(at: i32) -> vec4f {
  let group = $w_group(at >> 3u, u32(at & 3));
  let is_high = (at & 4) != 0;
  let codes = codes_in(select(group.low, group.high, is_high)) - group.zero;
  return codes * select(group.scales.x, group.scales.y, is_high) - group.offset;
}
