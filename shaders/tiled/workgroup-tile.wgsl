// Matrix multiplication for real GPUs. SIDE x SIDE threads share slabs of both operands in workgroup memory,
// and each keeps BLOCKS x BLOCKS blocks of 4 x 4 sums in registers. A slab holds `Staged` quads, which may be float16.

const SLAB_QUADS = SIDE * BLOCKS;
// The two slabs together hold one 4 x 4 block for each thread to load.
const SLAB_DEPTH = 2 * THREADS / SLAB_QUADS;

var<workgroup> a_slab: array<Staged, SLAB_DEPTH * SLAB_QUADS>;
var<workgroup> b_slab: array<Staged, SLAB_DEPTH * SLAB_QUADS>;

// A block's place in its slab, as (block across, depth). Neighbouring threads load neighbouring addresses.
fn block_in_slab(loader: i32, along_depth: bool) -> vec2i {
  if (along_depth) { return vec2i(loader / (SLAB_DEPTH / 4), loader % (SLAB_DEPTH / 4) * 4); }
  return vec2i(loader % SLAB_QUADS, loader / SLAB_QUADS * 4);
}

fn load_block(loads_a: bool, cursors: Cursors, k: i32, end_k: i32) -> mat4x4f {
  if (k >= end_k) { return mat4x4f(); }
  if (loads_a) { return a_block(cursors, k, end_k); }
  return b_block(cursors, k, end_k);
}

fn outer_product(a: vec4f, b: vec4f) -> mat4x4f { return mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b); }

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let tile = locate_tile(group_index(group), 4 * SLAB_QUADS, 4 * SLAB_QUADS);
  if (tile.batch >= params.batches) { return; }
  let y = i32(local) / SIDE;
  let x = i32(local) % SIDE;

  let loads_a = i32(local) < THREADS / 2;
  let place = block_in_slab(i32(local) % (THREADS / 2), select(b_ALONG_DEPTH, a_ALONG_DEPTH, loads_a));
  let slot = place.y * SLAB_QUADS + place.x;
  var cursors = b_cursors(tile.batch, tile.column + 4 * place.x, params.columns);
  if (loads_a) { cursors = a_cursors(tile.batch, tile.row + 4 * place.x, params.rows); }

  var sum_$r_$c = mat4x4f();
  var block = load_block(loads_a, cursors, tile.first_k + place.y, tile.end_k);
  for (var k = tile.first_k; k < tile.end_k; k += SLAB_DEPTH) {
    if (loads_a) {
      a_slab[slot + $lane * SLAB_QUADS] = Staged(block[$lane]);
    } else {
      b_slab[slot + $lane * SLAB_QUADS] = Staged(block[$lane]);
    }
    workgroupBarrier();
    // The next block travels from memory while this slab is multiplied.
    block = load_block(loads_a, cursors, k + SLAB_DEPTH + place.y, tile.end_k);
    for (var depth = 0; depth < SLAB_DEPTH; depth++) {
      let a_$r = vec4f(a_slab[depth * SLAB_QUADS + $r * SIDE + y]);
      let b_$c = vec4f(b_slab[depth * SLAB_QUADS + $c * SIDE + x]);
      sum_$r_$c += outer_product(a_$r, b_$c);
    }
    workgroupBarrier();
  }

  var sums: array<mat4x4f, BLOCKS * BLOCKS>;
  sums[$r * BLOCKS + $c] = sum_$r_$c;
  for (var i = 0; i < 4 * BLOCKS * BLOCKS; i++) {
    let at = i / 4;
    let row = tile.row + 4 * (at / BLOCKS * SIDE + y) + i % 4;
    write_quad(tile, row, tile.column + 4 * (at % BLOCKS * SIDE + x), sums[at][i % 4]);
  }
}
