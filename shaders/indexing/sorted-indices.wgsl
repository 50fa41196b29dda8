// Drops the keys of the sorted pairs.

fn run(index: i32) {
  output[index] = sorted[index].y;
}
