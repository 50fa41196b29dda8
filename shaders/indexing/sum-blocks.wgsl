// Adds up each block of sorted updates that lies wholly within a crowded row. The sums are [outer, blocks, inner].

fn run(index: i32) {
  let block = index / params.inner;
  let outer = block / params.blocks;
  let first = outer / params.outer * params.count + block % params.blocks * params.block_length;
  let end = first + params.block_length;
  let row = sorted[first].x;
  if (row < 0 || row >= params.length) { return; }
  let segment = segment_of(outer, row);
  if (!is_crowded(segment) || end > segment.y) { return; }
  block_sums[slot_of(index)] = sum_in_groups(outer, index % params.inner, first, end);
}
