// softmax, or with LOGARITHM its logarithm, along the last axis.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let sums = softmax_sums(row, i32(id.local));
  let normalizer = select(1.0 / sums.y, safe_log(sums.y), LOGARITHM);
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let shifted = logits[index >> 2u] - sums.x;
    if (LOGARITHM) {
      write_in_row(row, index, shifted - normalizer);
    } else {
      write_in_row(row, index, decay(shifted) * normalizer);
    }
  }
}
