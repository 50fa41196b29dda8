// softmax, or with LOGARITHM its logarithm, along the last axis.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let sums = fold_row(row, i32(id.local));
  let factor = divide(1.0, normalizer_of(sums));
  let log_sum = safe_log(normalizer_of(sums));
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let shifted = source(index) - sums.x;
    if (LOGARITHM) {
      write_in_row(row, index, shifted - log_sum);
    } else {
      write_in_row(row, index, decay(shifted) * factor);
    }
  }
}
