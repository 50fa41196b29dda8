// Multiplies a whole group of `$w` by 32 inputs, so that it is scaled only once.

fn $w_codes(byte: u32, quad: u32) -> Words {
  let at = byte >> 2u;
  let words = vec4u(
    $w_words[at + $lane],
  );
  if ($w_BLOCK_BYTES % 4 == 0) { return words; }
  let next = vec4u(words.yzw, $w_words[at + 4u]);
  return select(words, (words >> vec4u(16u)) | (next * 0x10000u), $w_is_halfway(byte));
}

fn $w_dot(index: i32, low: mat4x4f, high: mat4x4f) -> f32 {
  let group = $w_group(index, 0u);
  var low_sums = vec4f();
  var high_sums = vec4f();
  low_sums += (codes_in(group.low[$lane]) - group.zero) * low[$lane];
  high_sums += (codes_in(group.high[$lane]) - group.zero) * high[$lane];
  let sums = low_sums * group.scales.x + high_sums * group.scales.y - group.offset * ((low + high) * vec4f(1.0));
  return dot(sums, vec4f(1.0));
}
