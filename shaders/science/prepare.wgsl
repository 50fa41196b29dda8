// The methods work in place, so this first copies the matrices. Their extras start as 0, or as the identity permutation.

fn run(index: i32) {
  rows[index] = source[index];
  if (index < params.extra_count) { extras[index] = select(0.0, f32(index % params.length), PERMUTES); }
}
