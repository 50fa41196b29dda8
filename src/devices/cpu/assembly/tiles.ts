// The product of two tiles of up to TILE x TILE, each first packed into the workspace in the order that it is read.

import { Format, TILE } from './codes';
import { shiftOf } from './formats';
import { decodeFloats, loadFour } from './narrow';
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
const UNPACKED: usize = TOTALS + TILE * TILE * 8;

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

/** Room for TILE rows of ROW_BYTES, for the floats of quantised values. */
export function unpackedTile(): usize {
  return workspace + UNPACKED;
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

/** An element has 2^shift bytes. */
function addressOf(array: usize, table: usize, index: i32, shift: usize): usize {
  return array + ((<usize>load<i32>(at(table, index))) << shift);
}

function gathered(row: usize, columns: usize, shift: usize): v128 {
  let values = v128.load32_zero(addressOf(row, columns, 0, shift));
  values = v128.load32_lane(addressOf(row, columns, 1, shift), values, 1);
  values = v128.load32_lane(addressOf(row, columns, 2, shift), values, 2);
  values = v128.load32_lane(addressOf(row, columns, 3, shift), values, 3);
  return shift == 2 ? values : v128.and(values, allInts(shift == 1 ? 0xffff : 0xff));
}

/** Packs four rows at a time, as vectors wherever four columns are neighbours. */
function packByRows(
  array: usize,
  row: i32,
  columns: i32,
  to: usize,
  rowBytes: usize,
  panelBytes: usize,
  shift: usize,
): void {
  const table = columnTable();
  const row0 = addressOf(array, rowTable(), row, shift);
  const row1 = addressOf(array, rowTable(), row + 1, shift);
  const row2 = addressOf(array, rowTable(), row + 2, shift);
  const row3 = addressOf(array, rowTable(), row + 3, shift);
  for (let column = 0; column < columns; column += 4) {
    const quad = to + (column >> 3) * panelBytes + (column & 4) * 4;
    if (isRun(table, column)) {
      const offset = addressOf(0, table, column, shift);
      v128.store(quad, loadFour(row0 + offset, shift));
      v128.store(quad + rowBytes, loadFour(row1 + offset, shift));
      v128.store(quad + 2 * rowBytes, loadFour(row2 + offset, shift));
      v128.store(quad + 3 * rowBytes, loadFour(row3 + offset, shift));
    } else {
      v128.store(quad, gathered(row0, at(table, column), shift));
      v128.store(quad + rowBytes, gathered(row1, at(table, column), shift));
      v128.store(quad + 2 * rowBytes, gathered(row2, at(table, column), shift));
      v128.store(quad + 3 * rowBytes, gathered(row3, at(table, column), shift));
    }
  }
}

/** Packs four columns at a time, by transposing wherever four rows are neighbours. */
function packByColumns(array: usize, column: i32, rows: i32, to: usize, rowBytes: usize, shift: usize): void {
  const table = rowTable();
  const column0 = addressOf(array, columnTable(), column, shift);
  const column1 = addressOf(array, columnTable(), column + 1, shift);
  const column2 = addressOf(array, columnTable(), column + 2, shift);
  const column3 = addressOf(array, columnTable(), column + 3, shift);
  for (let row = 0; row < rows; row += 4, to += 4 * rowBytes) {
    if (!isRun(table, row)) {
      for (let i = 0; i < 4; i++) {
        v128.store(
          to + i * rowBytes,
          gathered(addressOf(array, table, row + i, shift), at(columnTable(), column), shift),
        );
      }
      continue;
    }
    const offset = addressOf(0, table, row, shift);
    const a = loadFour(column0 + offset, shift);
    const b = loadFour(column1 + offset, shift);
    const c = loadFour(column2 + offset, shift);
    const d = loadFour(column3 + offset, shift);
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

/** Packs the bits of each element into a word. */
function packBits(
  array: usize,
  rows: i32,
  columns: i32,
  to: usize,
  rowBytes: usize,
  panelBytes: usize,
  shift: usize,
): void {
  if (isRun(rowTable(), 0) && !isRun(columnTable(), 0)) {
    for (let column = 0; column < columns; column += 4) {
      inline.always(
        packByColumns(
          array,
          column,
          rows,
          to + (column >> 3) * panelBytes + (column & 4) * 4,
          rowBytes,
          shift,
        ),
      );
    }
  } else {
    for (let row = 0; row < rows; row += 4)
      inline.always(packByRows(array, row, columns, to + row * rowBytes, rowBytes, panelBytes, shift));
  }
}

function pack(
  array: usize,
  format: Format,
  rows: i32,
  columns: i32,
  to: usize,
  rowBytes: usize,
  panelBytes: usize,
): void {
  repeatLast(rowTable(), rows);
  repeatLast(columnTable(), columns);
  // The same call, but with a constant the choice of width is compiled away.
  if (format == Format.float32)
    return inline.always(packBits(array, rows, columns, to, rowBytes, panelBytes, 2));
  packBits(array, rows, columns, to, rowBytes, panelBytes, shiftOf(format));
  for (let column = 0; column < columns; column += 4) {
    let quad = to + (column >> 3) * panelBytes + (column & 4) * 4;
    for (const end = quad + rowBytes * ((rows + 3) & ~3); quad < end; quad += rowBytes)
      v128.store(quad, decodeFloats(format, v128.load(quad)));
  }
}

export function packLeft(array: usize, rows: i32, depth: i32, format: Format = Format.float32): void {
  pack(array, format, rows, depth, workspace + LEFT, ROW_BYTES, 32);
}

export function packRight(array: usize, depth: i32, columns: i32, format: Format = Format.float32): void {
  pack(array, format, depth, columns, workspace + RIGHT, 32, PANEL_BYTES);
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
