// Matrix multiplication with no barriers: each thread keeps ROW_BLOCKS x COLUMN_BLOCKS blocks of 4 x 4 sums
// in registers. This is the form for software adapters, where workgroup memory is no faster than any other.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let tile = locate_tile(thread_index(id), 4 * ROW_BLOCKS, 4 * COLUMN_BLOCKS);
  if (tile.batch >= params.batches) { return; }

  let rows_$r = a_cursors(tile.batch, tile.row + 4 * $r, params.rows);
  let columns_$c = b_cursors(tile.batch, tile.column + 4 * $c, params.columns);
  var sum_$r_$c = mat4x4f();
  for (var k = tile.first_k; k < tile.end_k; k += 4) {
    let b_$c = b_block(columns_$c, k, tile.end_k);
    let a_$r = transpose(a_block(rows_$r, k, tile.end_k));
    sum_$r_$c += b_$c * a_$r;
  }

  var sums: array<mat4x4f, ROW_BLOCKS * COLUMN_BLOCKS>;
  sums[$r * COLUMN_BLOCKS + $c] = sum_$r_$c;
  for (var i = 0; i < 4 * ROW_BLOCKS * COLUMN_BLOCKS; i++) {
    let block = i / 4;
    let row = tile.row + 4 * (block / COLUMN_BLOCKS) + i % 4;
    write_quad(tile, row, tile.column + 4 * (block % COLUMN_BLOCKS), sums[block][i % 4]);
  }
}
