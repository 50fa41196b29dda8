// A tile of ROWS x COLUMNS scores is a small matrix product, in which each of DOWN x ACROSS threads has 4 x 4 of them.
// A thread's rows and columns are interleaved with the others', so that neighbours read neighbours.

const ROWS = 4 * DOWN;
const COLUMNS = 4 * ACROSS;

// A slice of the operands of a product, and a tile of weights with four rows in each `vec4`.
var<workgroup> slab: array<Staged, SLAB_QUADS>;
var<workgroup> weights: array<vec4f, DOWN * COLUMNS>;

var<private> thread: i32;

fn own_row(lane: i32) -> i32 { return thread / ACROSS + DOWN * lane; }
fn own_column(lane: i32) -> i32 { return thread % ACROSS + ACROSS * lane; }
fn weights_of(column: i32) -> i32 { return thread / ACROSS * COLUMNS + column; }

// Each column of the matrix is one of the thread's columns. The next barrier makes them visible.
fn share(tile: mat4x4f) {
  workgroupBarrier();
  weights[weights_of(own_column($lane))] = tile[$lane];
}
