// For each batch, and each row up to one past the last, finds the first sorted pair whose key reaches that row.

fn run(index: i32) {
  let row = index % (params.length + 1);
  var low = index / (params.length + 1) * params.count;
  var high = low + params.count;
  while (low < high) {
    let middle = low + (high - low) / 2;
    if (sorted[middle].x < row) { low = middle + 1; } else { high = middle; }
  }
  starts[index] = low;
}
