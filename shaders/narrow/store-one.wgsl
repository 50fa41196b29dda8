// Stores one narrow element, where a kernel cannot take four at a time. Other threads write the rest of its word.

fn $name_put(at: i32, bits: u32) {
  let byte = u32(at) * $bytes;
  let shift = 8u * (byte & 3u);
  atomicAnd(&$name[byte >> 2u], ~(((1u << (8u * $bytes)) - 1u) << shift));
  atomicOr(&$name[byte >> 2u], bits << shift);
}
