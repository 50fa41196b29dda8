// Loads one narrow element from the word that it shares with others.

fn $name_element(at: i32) -> Wide_$dtype {
  let byte = u32(at) * $bytes;
  return decode_$dtype(vec4u($name[byte >> 2u] >> (8u * (byte & 3u)))).x;
}
