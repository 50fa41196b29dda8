// Batches of matrix products. Each axis of a matrix is a layout of its own, so the patches of an image are one too.

import { addEightScaled, addScaled, dot, fill } from './arrays';
import { unpack } from './blocks';
import { CACHED_ELEMENTS, Format, LONGEST_SERIAL_RUN, Opcode, Packing, TILE, TILES_PER_CARRY } from './codes';
import { carryOver, clearDoubles, doubleAt, takeBack } from './doubles';
import { Finish, finishRun } from './finish';
import { elementAt } from './formats';
import { countFrom, LayoutStruct, positionOf, walk } from './layout';
import { asFloats } from './narrow';
import {
  columnTable,
  multiplyTiles,
  packLeft,
  packRight,
  resultTile,
  ROW_BYTES,
  rowTable,
  totalsTile,
  unpackedTile,
} from './tiles';
import { jobNumber } from './thread';
import { multiplyUnpacked } from './unpacked';
import { all, at } from './vector';

@unmanaged
export class Matrix {
  array: usize;
  format: Format;
  packing: Packing;
  batches: LayoutStruct;
  rows: LayoutStruct;
  columns: LayoutStruct;
}

/** The strip whose right tile this thread has packed, where one tile holds the whole depth. */
let packedRight = -1;
let packedInJob: i64 = 0;

export function batchOf(matrix: Matrix, batch: i32): usize {
  return elementAt(matrix.array, positionOf(matrix.batches, batch), matrix.format);
}

export function listTile(matrix: Matrix, row: i32, rows: i32, column: i32, columns: i32): void {
  walk(Opcode.Position, matrix.rows, 0, rowTable(), row, rows);
  walk(Opcode.Position, matrix.columns, 0, columnTable(), column, columns);
}

/** Packs a tile of the right matrix. Quantised values are unpacked first, so the tile must cut no group. */
function packTile(matrix: Matrix, batch: i32, row: i32, rows: i32, column: i32, columns: i32): void {
  if (matrix.packing == Packing.none) {
    listTile(matrix, row, rows, column, columns);
    return packRight(batchOf(matrix, batch), rows, columns, matrix.format);
  }
  const isAlongDepth = matrix.rows.step == 1;
  const corner = positionOf(matrix.batches, batch) + row * matrix.rows.step + column * matrix.columns.step;
  const lines = isAlongDepth ? columns : rows;
  for (let line = 0; line < lines; line++) {
    const first = (corner + line * (isAlongDepth ? matrix.columns.step : matrix.rows.step)) >> 5;
    unpack(
      matrix.packing,
      unpackedTile() + line * ROW_BYTES,
      matrix.array,
      first,
      first + ((isAlongDepth ? rows : columns) >> 5),
    );
  }
  const lineStep = <i32>(ROW_BYTES / 4);
  countFrom(rowTable(), 0, isAlongDepth ? 1 : lineStep, rows);
  countFrom(columnTable(), 0, isAlongDepth ? lineStep : 1, columns);
  packRight(unpackedTile(), rows, columns);
}

/**
 * A unit is one tile of the result, for one part of the depth. The result's columns are neighbours, and its batches
 * are [batches, parts].
 */
export function multiply(
  first: i32,
  end: i32,
  left: Matrix,
  right: Matrix,
  result: Matrix,
  rows: i32,
  depth: i32,
  columns: i32,
  finish: Finish,
  tileRows: i32,
  tileColumns: i32,
  partDepth: i32,
): void {
  const across = (columns - 1) / tileColumns + 1;
  const down = (rows - 1) / tileRows + 1;
  const parts = (depth - 1) / partDepth + 1;
  const hasRuns = left.columns.step == 1 && left.columns.length * left.columns.rows == depth;
  const isShallow =
    hasRuns && left.format == Format.float32 && depth <= TILE && depth * tileColumns <= CACHED_ELEMENTS;
  if (packedInJob != jobNumber()) packedRight = -1;
  packedInJob = jobNumber();
  for (let unit = first; unit < end; unit++) {
    const row = (unit % down) * tileRows;
    const strip = unit / down;
    const column = (strip % across) * tileColumns;
    const part = strip / across;
    const height = min(tileRows, rows - row);
    const width = min(tileColumns, columns - column);
    const from = (part % parts) * partDepth;
    const to = min(from + partDepth, depth);
    const isDeep = to - from > TILES_PER_CARRY * TILE;
    if (isDeep) clearDoubles(totalsTile(), height * width);
    for (let start = from, tiles = 1; start < to; start += TILE, tiles++) {
      const length = min(TILE, to - start);
      if (packedRight != strip) {
        packTile(right, part / parts, start, length, column, width);
        packedRight = to - from <= TILE ? strip : -1;
      }
      if (isShallow) break;
      listTile(left, row, height, start, length);
      packLeft(batchOf(left, part / parts), height, length, left.format);
      multiplyTiles(height, length, width, resultTile(), start > from);
      for (let i = 0; isDeep && tiles % TILES_PER_CARRY == 0 && i < height; i++)
        carryOver(doubleAt(totalsTile(), i * width), resultTile() + i * ROW_BYTES, width);
    }
    if (isShallow) {
      walk(Opcode.Position, left.rows, 0, rowTable(), row, height);
      walk(Opcode.Position, result.rows, 0, columnTable(), row, height);
      multiplyUnpacked(
        batchOf(left, part),
        left.columns,
        batchOf(result, part),
        height,
        column,
        width,
        finish,
      );
      continue;
    }

    walk(Opcode.Position, result.rows, 0, rowTable(), row, height);
    const corner = at(batchOf(result, part), column);
    for (let i = 0; i < height; i++) {
      if (isDeep) takeBack(resultTile() + i * ROW_BYTES, doubleAt(totalsTile(), i * width), width);
      finishRun(
        finish,
        at(corner, load<i32>(at(rowTable(), i))),
        resultTile() + i * ROW_BYTES,
        column,
        width,
      );
    }
  }
}

/** Room for the widest strip of a thin product, as floats. */
const RUN_BYTES: usize = 4 * ROW_BYTES;

/**
 * For a left matrix of so few rows that packing the right one would cost more than the product. Each axis is a plain
 * stride, and the right one has a stride of 1. The left one is float32. A unit is `width` columns of one batch.
 */
export function multiplyThin(
  first: i32,
  end: i32,
  left: Matrix,
  right: Matrix,
  result: Matrix,
  rows: i32,
  depth: i32,
  columns: i32,
  width: i32,
): void {
  const strips = (columns - 1) / width + 1;
  const format = right.format;
  for (let unit = first; unit < end; unit++) {
    const batch = unit / strips;
    const column = (unit % strips) * width;
    const count = min(width, columns - column);
    const weights = elementAt(batchOf(right, batch), column * right.columns.step, format);
    for (let row = 0; row < rows; row++) {
      const vector = at(batchOf(left, batch), row * left.rows.step);
      const to = at(batchOf(result, batch), row * result.rows.step + column);
      if (right.rows.step == 1 && left.columns.step == 1) {
        for (let i = 0; i < count; i++)
          store<f32>(
            at(to, i),
            longDot(vector, elementAt(weights, i * right.columns.step, format), format, depth),
          );
        continue;
      }
      const isDeep = depth > LONGEST_SERIAL_RUN;
      if (isDeep) clearDoubles(totalsTile(), count);
      fill(to, all(0), count);
      const rowBytes = elementAt(0, right.rows.step, format);
      const factorBytes = at(0, left.columns.step);
      let i = 0;
      for (; i + 8 <= depth; i += 8) {
        if (isDeep && i % TILE == 0) carryOver(totalsTile(), to, count);
        const isNarrow = format != Format.float32;
        for (let k = 0; isNarrow && k < 8; k++)
          asFloats(format, resultTile() + k * RUN_BYTES, weights + (i + k) * rowBytes, count);
        const runs = isNarrow ? resultTile() : weights + i * rowBytes;
        addEightScaled(
          to,
          runs,
          isNarrow ? RUN_BYTES : rowBytes,
          vector + i * factorBytes,
          factorBytes,
          count,
        );
      }
      for (; i < depth; i++) {
        addScaled(
          to,
          asFloats(format, resultTile(), weights + i * rowBytes, count),
          v128.load32_splat(vector + i * factorBytes),
          count,
        );
      }
      if (isDeep) takeBack(to, totalsTile(), count);
    }
  }
}

function longDot(a: usize, b: usize, format: Format, count: i32): f32 {
  let sum: f64 = 0;
  for (let start = 0; start < count; start += LONGEST_SERIAL_RUN) {
    const length = min(LONGEST_SERIAL_RUN, count - start);
    sum += dot(at(a, start), asFloats(format, resultTile(), elementAt(b, start, format), length), length);
  }
  return <f32>sum;
}
