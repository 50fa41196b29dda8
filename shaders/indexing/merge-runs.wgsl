// Merges each `params.ways` neighbouring sorted runs, and keeps the first `params.kept` of the result. Each pair finds its
// place by a binary search of the other runs, so there are no barriers and no atomics.

fn run(index: i32) {
  let column = index % params.old_stride;
  let row_start = index - column;
  let own_run = column / params.old_kept;
  let merged_run = own_run / params.ways;
  let pair = runs[index];
  var place = column % params.old_kept;
  for (var way = 0; way < params.ways && place < params.kept; way++) {
    let other_run = merged_run * params.ways + way;
    if (other_run > (params.old_stride - 1) / params.old_kept) { break; }
    let other_start = other_run * params.old_kept;
    var low = other_start;
    var high = select(min(other_start + params.old_kept, params.old_stride), low, other_run == own_run);
    while (low < high) {
      let middle = low + (high - low) / 2;
      let other = runs[row_start + middle];
      if (other.x < pair.x || (other.x == pair.x && other.y < pair.y)) { low = middle + 1; } else { high = middle; }
    }
    place += low - other_start;
  }
  if (place < params.kept) { sorted[index / params.old_stride * params.stride + merged_run * params.kept + place] = pair; }
}
