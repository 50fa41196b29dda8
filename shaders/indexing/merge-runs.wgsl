// Merges neighbouring sorted runs. Each pair finds its place by a binary search of the other run,
// so there are no barriers and no atomics.

fn run(index: i32) {
  let column = index % params.length;
  let row_start = index - column;
  let own_run = column / params.run_length;
  let other_start = min((own_run ^ 1) * params.run_length, params.length);
  let pair = runs[index];
  var low = other_start;
  var high = min(other_start + params.run_length, params.length);
  while (low < high) {
    let middle = low + (high - low) / 2;
    let other = runs[row_start + middle];
    if (other.x < pair.x || (other.x == pair.x && other.y < pair.y)) { low = middle + 1; } else { high = middle; }
  }
  sorted[index - (own_run & 1) * params.run_length + low - other_start] = pair;
}
