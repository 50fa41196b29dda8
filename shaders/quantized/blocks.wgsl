// Reads the fields of the blocks of `$w`. Each starts at an even byte, which in some formats is the middle of a word.

fn $w_is_halfway(byte: u32) -> bool { return $w_BLOCK_BYTES % 4 != 0 && (byte & 2u) != 0u; }

fn $w_word(byte: u32) -> u32 {
  let word = $w_words[byte >> 2u];
  if ($w_BLOCK_BYTES % 4 == 0) { return word; }
  return select(word, (word >> 16u) | ($w_words[(byte >> 2u) + 1u] * 0x10000u), $w_is_halfway(byte));
}

fn $w_short(byte: u32) -> u32 {
  let word = $w_words[byte >> 2u];
  return select(word, word >> 16u, (byte & 2u) != 0u);
}

fn $w_half(byte: u32) -> f32 { return decode_float16(vec4u($w_short(byte))).x; }

// Groups count through the whole tensor.
fn $w_group(index: i32, quad: u32) -> Group {
  let block = u32(params.$w_first_byte) + u32(index) / $w_BLOCK_GROUPS * $w_BLOCK_BYTES;
  return $w_decode(block, u32(index) % $w_BLOCK_GROUPS, quad);
}
