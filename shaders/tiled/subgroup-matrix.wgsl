// A tile of 64 x 64 sums of float16 products, on a GPU's tensor cores. Four subgroups take a quarter each.
// The slabs are [depth, outer], so A is read as a column-major matrix and B as a row-major one.

const SLAB_DEPTH = 32;
// The 4 x 4 blocks of one slab.
const LOADERS = 16 * SLAB_DEPTH / 4;

alias Left = subgroup_matrix_left<f16, MATRIX_K, MATRIX_M>;
alias Right = subgroup_matrix_right<f16, MATRIX_N, MATRIX_K>;
alias Sums = subgroup_matrix_result<f32, MATRIX_N, MATRIX_M>;

var<workgroup> a_slab: array<f16, SLAB_DEPTH * 64>;
var<workgroup> b_slab: array<f16, SLAB_DEPTH * 64>;
var<workgroup> results: array<f32, 64 * 64>;

// A block's place in its slab, as (outer, depth). Neighbouring threads load neighbouring addresses.
fn block_in_slab(loader: i32, along_depth: bool) -> vec2i {
  return 4 * select(vec2i(loader % 16, loader / 16), vec2i(loader / 8, loader % 8), along_depth);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32, @builtin(subgroup_id) subgroup: u32) {
  let tile = locate_tile(group_index(group), 64, 64);
  if (tile.batch >= params.batches) { return; }
  let thread = i32(local);
  let a_place = block_in_slab(thread % LOADERS, a_ALONG_DEPTH);
  let b_place = block_in_slab(thread % LOADERS, b_ALONG_DEPTH);
  let rows = a_cursors(tile.batch, tile.row + a_place.x, params.rows);
  let columns = b_cursors(tile.batch, tile.column + b_place.x, params.columns);
  let corner = vec2u(subgroup / 2u, subgroup % 2u) * 32u;

  var sum_$r_$c = Sums();
  for (var k = tile.first_k; k < tile.end_k; k += SLAB_DEPTH) {
    if (thread < LOADERS) {
      var left = mat4x4f();
      var right = mat4x4f();
      if (k + a_place.y < tile.end_k) { left = a_block(rows, k + a_place.y, tile.end_k); }
      if (k + b_place.y < tile.end_k) { right = b_block(columns, k + b_place.y, tile.end_k); }
      a_slab[(a_place.y + $step) * 64 + a_place.x + $lane] = f16(left[$step][$lane]);
      b_slab[(b_place.y + $step) * 64 + b_place.x + $lane] = f16(right[$step][$lane]);
    }
    workgroupBarrier();
    // Where subgroups are smaller than the largest, there are more than four.
    for (var depth = 0u; subgroup < 4u && depth < SLAB_DEPTH; depth += MATRIX_K) {
      let a_$r = subgroupMatrixLoad<Left, col_major>(&a_slab, depth * 64u + corner.x + $r * MATRIX_M, 64);
      let b_$c = subgroupMatrixLoad<Right, row_major>(&b_slab, depth * 64u + corner.y + $c * MATRIX_N, 64);
      sum_$r_$c = subgroupMatrixMultiplyAccumulate(a_$r, b_$c, sum_$r_$c);
    }
    workgroupBarrier();
  }

  if (subgroup < 4u) {
    subgroupMatrixStore<row_major>(&results, (corner.x + $r * MATRIX_M) * 64u + corner.y + $c * MATRIX_N, sum_$r_$c, 64);
  }
  workgroupBarrier();
  for (var at = 4 * thread; at < 64 * 64; at += 4 * THREADS) {
    let sums = vec4f(results[at], results[at + 1], results[at + 2], results[at + 3]);
    write_quad(tile, tile.row + at / 64, tile.column + at % 64, sums);
  }
}
