// The product of two tiles of up to TILE x TILE, each first packed into the workspace in the order that it is read.

import { TILE } from './codes';
import { workspace } from './thread';
import { all, allInts, at, mulAdd } from './vector';

/** The rows of the left tile and of the result. Their distance is no power of two, so they spread over the cache. */
export const ROW_BYTES: usize = TILE * 4 + 64;

/** The right tile is kept as panels of eight columns. */
const PANEL_BYTES: usize = TILE * 32 + 64;

const TABLE_BYTES: usize = TILE * 4 + 64;
const LEFT: usize = 2 * TABLE_BYTES;
const RIGHT: usize = LEFT + TILE * ROW_BYTES;
const RESULT: usize = RIGHT + (TILE / 8) * PANEL_BYTES;
const TOTALS: usize = RESULT + TILE * ROW_BYTES;

/** An element to pack is at the sum of its row's and its column's position, which the caller lists here. */
export function rowTable(): usize {
  return workspace;
}

export function columnTable(): usize {
  return workspace + TABLE_BYTES;
}

/** Room for TILE rows of ROW_BYTES. */
export function resultTile(): usize {
  return workspace + RESULT;
}

/** Room for TILE x TILE doubles. */
export function totalsTile(): usize {
  return workspace + TOTALS;
}

/** The packed right tile's eight columns from this one on. */
export function panelOf(column: i32): usize {
  return workspace + RIGHT + (column >> 3) * PANEL_BYTES;
}

function isRun(table: usize, index: i32): bool {
  const positions = at(table, index);
  return i32x4.all_true(
    i32x4.eq(i32x4.sub(v128.load(positions), v128.load32_splat(positions)), i32x4(0, 1, 2, 3)),
  );
}

function addressOf(array: usize, table: usize, index: i32): usize {
  return at(array, load<i32>(at(table, index)));
}

function gathered(row: usize, columns: usize): v128 {
  let values = v128.load32_zero(at(row, load<i32>(columns)));
  values = v128.load32_lane(at(row, load<i32>(columns, 4)), values, 1);
  values = v128.load32_lane(at(row, load<i32>(columns, 8)), values, 2);
  return v128.load32_lane(at(row, load<i32>(columns, 12)), values, 3);
}

/** Packs four rows at a time, as vectors wherever four columns are neighbours. */
function packByRows(
  array: usize,
  row: i32,
  columns: i32,
  to: usize,
  rowBytes: usize,
  panelBytes: usize,
): void {
  const table = columnTable();
  const row0 = addressOf(array, rowTable(), row);
  const row1 = addressOf(array, rowTable(), row + 1);
  const row2 = addressOf(array, rowTable(), row + 2);
  const row3 = addressOf(array, rowTable(), row + 3);
  for (let column = 0; column < columns; column += 4) {
    const quad = to + (column >> 3) * panelBytes + (column & 4) * 4;
    if (isRun(table, column)) {
      const offset = addressOf(0, table, column);
      v128.store(quad, v128.load(row0 + offset));
      v128.store(quad + rowBytes, v128.load(row1 + offset));
      v128.store(quad + 2 * rowBytes, v128.load(row2 + offset));
      v128.store(quad + 3 * rowBytes, v128.load(row3 + offset));
    } else {
      v128.store(quad, gathered(row0, at(table, column)));
      v128.store(quad + rowBytes, gathered(row1, at(table, column)));
      v128.store(quad + 2 * rowBytes, gathered(row2, at(table, column)));
      v128.store(quad + 3 * rowBytes, gathered(row3, at(table, column)));
    }
  }
}

/** Packs four columns at a time, by transposing wherever four rows are neighbours. */
function packByColumns(array: usize, column: i32, rows: i32, to: usize, rowBytes: usize): void {
  const table = rowTable();
  const column0 = addressOf(array, columnTable(), column);
  const column1 = addressOf(array, columnTable(), column + 1);
  const column2 = addressOf(array, columnTable(), column + 2);
  const column3 = addressOf(array, columnTable(), column + 3);
  for (let row = 0; row < rows; row += 4, to += 4 * rowBytes) {
    if (!isRun(table, row)) {
      for (let i = 0; i < 4; i++) {
        v128.store(to + i * rowBytes, gathered(addressOf(array, table, row + i), at(columnTable(), column)));
      }
      continue;
    }
    const offset = addressOf(0, table, row);
    const a = v128.load(column0 + offset);
    const b = v128.load(column1 + offset);
    const c = v128.load(column2 + offset);
    const d = v128.load(column3 + offset);
    const abLow = f32x4.shuffle(a, b, 0, 4, 1, 5);
    const abHigh = f32x4.shuffle(a, b, 2, 6, 3, 7);
    const cdLow = f32x4.shuffle(c, d, 0, 4, 1, 5);
    const cdHigh = f32x4.shuffle(c, d, 2, 6, 3, 7);
    v128.store(to, f32x4.shuffle(abLow, cdLow, 0, 1, 4, 5));
    v128.store(to + rowBytes, f32x4.shuffle(abLow, cdLow, 2, 3, 6, 7));
    v128.store(to + 2 * rowBytes, f32x4.shuffle(abHigh, cdHigh, 0, 1, 4, 5));
    v128.store(to + 3 * rowBytes, f32x4.shuffle(abHigh, cdHigh, 2, 3, 6, 7));
  }
}

/** Tiles are padded with copies of their last row and column, whose products nobody reads. */
function repeatLast(table: usize, count: i32): void {
  const last = allInts(load<i32>(at(table, count - 1)));
  v128.store(at(table, count), last);
  v128.store(at(table, count), last, 16);
}

function pack(array: usize, rows: i32, columns: i32, to: usize, rowBytes: usize, panelBytes: usize): void {
  repeatLast(rowTable(), rows);
  repeatLast(columnTable(), columns);
  if (isRun(rowTable(), 0) && !isRun(columnTable(), 0)) {
    for (let column = 0; column < columns; column += 4) {
      packByColumns(array, column, rows, to + (column >> 3) * panelBytes + (column & 4) * 4, rowBytes);
    }
  } else {
    for (let row = 0; row < rows; row += 4)
      packByRows(array, row, columns, to + row * rowBytes, rowBytes, panelBytes);
  }
}

export function packLeft(array: usize, rows: i32, depth: i32): void {
  pack(array, rows, depth, workspace + LEFT, ROW_BYTES, 32);
}

export function packRight(array: usize, depth: i32, columns: i32): void {
  pack(array, depth, columns, workspace + RIGHT, 32, PANEL_BYTES);
}

/**
 * How many of the first rows go in blocks of six. The rest go in fours, as all do without a fused multiply-add, whose
 * product needs the last register.
 */
export function tallRowsOf(rows: i32): i32 {
  return ASC_FEATURE_RELAXED_SIMD ? ((rows + 3) / 12) * 12 : 0;
}

/** 4 x 8 sums in registers, or 6 x 8. It is inlined, so that `isTall` is a constant. */
function multiplyPanel(left: usize, right: usize, depth: i32, to: usize, adds: bool, isTall: bool): void {
  let low0 = all(0), low1 = low0, low2 = low0, low3 = low0, low4 = low0, low5 = low0; // prettier-ignore
  let high0 = low0, high1 = low0, high2 = low0, high3 = low0, high4 = low0, high5 = low0; // prettier-ignore
  const end = at(left, depth);
  do {
    const low = v128.load(right);
    const high = v128.load(right, 16);
    let factor = v128.load32_splat(left);
    low0 = mulAdd(factor, low, low0);
    high0 = mulAdd(factor, high, high0);
    factor = v128.load32_splat(left, ROW_BYTES);
    low1 = mulAdd(factor, low, low1);
    high1 = mulAdd(factor, high, high1);
    factor = v128.load32_splat(left, 2 * ROW_BYTES);
    low2 = mulAdd(factor, low, low2);
    high2 = mulAdd(factor, high, high2);
    factor = v128.load32_splat(left, 3 * ROW_BYTES);
    low3 = mulAdd(factor, low, low3);
    high3 = mulAdd(factor, high, high3);
    if (isTall) {
      factor = v128.load32_splat(left, 4 * ROW_BYTES);
      low4 = mulAdd(factor, low, low4);
      high4 = mulAdd(factor, high, high4);
      factor = v128.load32_splat(left, 5 * ROW_BYTES);
      low5 = mulAdd(factor, low, low5);
      high5 = mulAdd(factor, high, high5);
    }
    right += 32;
  } while ((left += 4) < end);
  inline.always(storeSums(to, low0, high0, adds));
  inline.always(storeSums(to + ROW_BYTES, low1, high1, adds));
  inline.always(storeSums(to + 2 * ROW_BYTES, low2, high2, adds));
  inline.always(storeSums(to + 3 * ROW_BYTES, low3, high3, adds));
  if (!isTall) return;
  inline.always(storeSums(to + 4 * ROW_BYTES, low4, high4, adds));
  inline.always(storeSums(to + 5 * ROW_BYTES, low5, high5, adds));
}

function storeSums(to: usize, low: v128, high: v128, accumulates: bool): void {
  v128.store(to, accumulates ? f32x4.add(low, v128.load(to)) : low);
  v128.store(to, accumulates ? f32x4.add(high, v128.load(to, 16)) : high, 16);
}

/** Writes the product of the packed tiles, or adds it, to rows of ROW_BYTES. */
export function multiplyTiles(rows: i32, depth: i32, columns: i32, to: usize, accumulates: bool): void {
  const tallBytes = ROW_BYTES * tallRowsOf(rows);
  const left = workspace + LEFT;
  for (let column = 0; column < columns; column += 8, to += 32) {
    const right = panelOf(column);
    let row: usize = 0;
    for (; row < tallBytes; row += 6 * ROW_BYTES)
      inline.always(multiplyPanel(left + row, right, depth, to + row, accumulates, true));
    for (; row < ROW_BYTES * rows; row += 4 * ROW_BYTES)
      inline.always(multiplyPanel(left + row, right, depth, to + row, accumulates, false));
  }
}
