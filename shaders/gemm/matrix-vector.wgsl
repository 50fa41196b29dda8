// The product of one row and a matrix, for software adapters.
// A thread sums COLUMN_BLOCKS `vec4`s of columns over its part of the depth.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let tile = locate_tile(thread_index(id), 1, 4 * COLUMN_BLOCKS);
  if (tile.batch >= params.batches) { return; }

  let row = a_cursors(tile.batch, 0, 1);
  let columns_$c = b_cursors(tile.batch, tile.column + 4 * $c, params.columns);
  var sum_$c = vec4f();
  for (var k = tile.first_k; k < tile.end_k; k += 4) {
    let factors = transpose(a_block(row, k, tile.end_k))[0];
    sum_$c += b_block(columns_$c, k, tile.end_k) * factors;
  }
  write_quad(tile, 0, tile.column + 4 * $c, sum_$c);
}
