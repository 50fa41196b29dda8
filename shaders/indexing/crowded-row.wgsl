// The sum of a crowded row: its updates before the first whole block, its blocks, and its updates after the last.

fn sum_of_row(outer: i32, column: i32, segment: vec2i) -> Values {
  if (!is_crowded(segment)) { return sum_in_order(outer, column, segment.x, segment.y); }
  let batch_start = outer / params.outer * params.count;
  let first_block = (segment.x - batch_start + params.block_length - 1) / params.block_length;
  let end_block = max((segment.y - batch_start) / params.block_length, first_block);
  var sum = Values();
  for (var first = first_block; first < end_block; first += GROUP) {
    var group = Values();
    for (var block = first; block < min(first + GROUP, end_block); block++) {
      group = add(group, block_sums[slot_of((outer * params.blocks + block) * params.inner + column)]);
    }
    sum = add(sum, group);
  }
  let covered = min(batch_start + vec2i(first_block, end_block) * params.block_length, segment.yy);
  let ends = add(sum_in_groups(outer, column, segment.x, covered.x), sum_in_groups(outer, column, covered.y, segment.y));
  return add(sum, ends);
}
