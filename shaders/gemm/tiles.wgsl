// What both forms of matrix multiplication share: finding a tile of the product, and writing it.

struct Tile { batch: i32, part: i32, row: i32, column: i32, first_k: i32, end_k: i32 }

// A thin product with a long depth has too few tiles to fill the device, so its depth is split into parts.
fn locate_tile(index: i32, height: i32, width: i32) -> Tile {
  let across = (params.columns + width - 1) / width;
  let down = (params.rows + height - 1) / height;
  let layer = index / (across * down);
  let part = layer % params.parts;
  let first_k = part * params.part_depth;
  return Tile(
    layer / params.parts, part, index / across % down * height, index % across * width,
    first_k, min(first_k + params.part_depth, params.depth));
}

fn write_quad(tile: Tile, row: i32, column: i32, sums: vec4f) {
  if (row >= params.rows) { return; }
  let start = tile.part * params.part_stride + tile.batch * params.batch_stride + row * params.row_stride + column;
  for (var lane = 0; lane < min(4, params.columns - column); lane += WIDTH) {
    emit(start + lane, lanes_from(sums, lane));
  }
}
