// Batches of matrix products in float64, with the layouts of product.ts.

import { copy } from './arrays';
import { DOUBLE_TILE, Opcode, TILE } from './codes';
import { clearDoubles, doubleAt } from './doubles';
import { walk } from './layout';
import { batchOf, listTile, Matrix } from './product';
import { workspace } from './thread';
import { columnTable, rowTable } from './tiles';
import { at } from './vector';

/** Both tiles are packed as panels: four rows or columns side by side, all along the depth. */
const PANEL_BYTES: usize = TILE * 32 + 64;
const LEFT: usize = 4096;
const RIGHT: usize = LEFT + (DOUBLE_TILE / 4) * PANEL_BYTES;
const SUMS: usize = RIGHT + (DOUBLE_TILE / 4) * PANEL_BYTES;
const SUM_ROW_BYTES: usize = DOUBLE_TILE * 8;

/** The last panel is filled up with copies of the last row or column. */
function packPanels(
  to: usize,
  array: usize,
  outerTable: usize,
  outer: i32,
  depthTable: usize,
  depth: i32,
): void {
  for (let i = 0; i < ((outer + 3) & ~3); i++) {
    const line = doubleAt(array, load<i32>(at(outerTable, min(i, outer - 1))));
    const lane = to + (i >> 2) * PANEL_BYTES + (i & 3) * 8;
    for (let k = 0; k < depth; k++)
      store<f64>(lane + k * 32, load<f64>(doubleAt(line, load<i32>(at(depthTable, k)))));
  }
}

function addProduct(sum: v128, a: v128, b: v128): v128 {
  return ASC_FEATURE_RELAXED_SIMD ? f64x2.relaxed_madd(a, b, sum) : f64x2.add(sum, f64x2.mul(a, b));
}

function addToRow(row: usize, low: v128, high: v128): void {
  v128.store(row, f64x2.add(v128.load(row), low));
  v128.store(row, f64x2.add(v128.load(row, 16), high), 16);
}

/** 4 x 4 sums in registers. */
function multiplyPanels(sums: usize, left: usize, right: usize, depth: i32): void {
  let low0 = f64x2.splat(0), low1 = low0, low2 = low0, low3 = low0; // prettier-ignore
  let high0 = low0, high1 = low0, high2 = low0, high3 = low0; // prettier-ignore
  for (const end = left + depth * 32; left < end; left += 32, right += 32) {
    const low = v128.load(right);
    const high = v128.load(right, 16);
    let factor = v128.load64_splat(left);
    low0 = addProduct(low0, factor, low);
    high0 = addProduct(high0, factor, high);
    factor = v128.load64_splat(left, 8);
    low1 = addProduct(low1, factor, low);
    high1 = addProduct(high1, factor, high);
    factor = v128.load64_splat(left, 16);
    low2 = addProduct(low2, factor, low);
    high2 = addProduct(high2, factor, high);
    factor = v128.load64_splat(left, 24);
    low3 = addProduct(low3, factor, low);
    high3 = addProduct(high3, factor, high);
  }
  inline.always(addToRow(sums, low0, high0));
  inline.always(addToRow(sums + SUM_ROW_BYTES, low1, high1));
  inline.always(addToRow(sums + 2 * SUM_ROW_BYTES, low2, high2));
  inline.always(addToRow(sums + 3 * SUM_ROW_BYTES, low3, high3));
}

/** A unit is one tile of the result, whose columns are neighbours. */
export function multiplyDoubles(
  first: i32,
  end: i32,
  left: Matrix,
  right: Matrix,
  result: Matrix,
  rows: i32,
  depth: i32,
  columns: i32,
): void {
  const across = (columns - 1) / DOUBLE_TILE + 1;
  const down = (rows - 1) / DOUBLE_TILE + 1;
  const sums = workspace + SUMS;
  for (let unit = first; unit < end; unit++) {
    const batch = unit / down / across;
    const row = (unit % down) * DOUBLE_TILE;
    const column = ((unit / down) % across) * DOUBLE_TILE;
    const height = min(DOUBLE_TILE, rows - row);
    const width = min(DOUBLE_TILE, columns - column);
    for (let i = 0; i < ((height + 3) & ~3); i++) clearDoubles(sums + i * SUM_ROW_BYTES, (width + 3) & ~3);
    for (let start = 0; start < depth; start += TILE) {
      const length = min(TILE, depth - start);
      listTile(left, row, height, start, length);
      packPanels(workspace + LEFT, batchOf(left, batch), rowTable(), height, columnTable(), length);
      listTile(right, start, length, column, width);
      packPanels(workspace + RIGHT, batchOf(right, batch), columnTable(), width, rowTable(), length);
      for (let x = 0; x < width; x += 4) {
        for (let y = 0; y < height; y += 4) {
          const block = doubleAt(sums + y * SUM_ROW_BYTES, x);
          multiplyPanels(
            block,
            workspace + LEFT + (y >> 2) * PANEL_BYTES,
            workspace + RIGHT + (x >> 2) * PANEL_BYTES,
            length,
          );
        }
      }
    }
    walk(Opcode.Position, result.rows, 0, rowTable(), row, height);
    for (let i = 0; i < height; i++)
      copy(
        doubleAt(batchOf(result, batch), load<i32>(at(rowTable(), i)) + column),
        sums + i * SUM_ROW_BYTES,
        2 * width,
      );
  }
}
