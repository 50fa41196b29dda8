// Up to four rows by a matrix. Each value of the matrix is used once, so the speed is that of reading it.
// SHARERS threads share the depth of four columns. Neighbouring threads load neighbouring addresses in either layout.

const QUADS = THREADS / SHARERS;

var<workgroup> partials: array<vec4f, ROWS * THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let tile = locate_tile(group_index(group), ROWS, 4 * QUADS);
  if (tile.batch >= params.batches) { return; }
  let thread = i32(local);
  let sharer = select(thread / QUADS, thread % SHARERS, b_ALONG_DEPTH);
  let column = tile.column + 4 * select(thread % QUADS, thread / SHARERS, b_ALONG_DEPTH);

  let rows = a_cursors(tile.batch, tile.row, params.rows);
  let columns = b_cursors(tile.batch, column, params.columns);
  var sum_$r = vec4f();
  for (var k = tile.first_k + 4 * sharer; k < tile.end_k; k += 4 * SHARERS) {
    let factors = transpose(a_block(rows, k, tile.end_k));
    let weights = b_block(columns, k, tile.end_k);
    sum_$r += weights * factors[$r];
  }

  for (var reach = SHARERS / 2; reach > 0; reach /= 2) {
    if (sharer >= reach && sharer < 2 * reach) { partials[$r * THREADS + thread] = sum_$r; }
    workgroupBarrier();
    if (sharer < reach) { sum_$r += partials[$r * THREADS + thread + reach * select(QUADS, 1, b_ALONG_DEPTH)]; }
  }
  if (sharer > 0) { return; }
  var sums: array<vec4f, ROWS>;
  sums[$r] = sum_$r;
  for (var i = 0; i < ROWS; i++) { write_quad(tile, tile.row + i, column, sums[i]); }
}
