// The two small products of attention: queries by keys, and weights by values. Scores lie in rows of ROW_BYTES.

import { addEightScaled, addScaled, dot, fill } from './arrays';
import { ATTENDING_QUERIES as QUERIES, Format } from './codes';
import { elementAt } from './formats';
import { countFrom } from './layout';
import { asFloats } from './narrow';
import {
  columnTable,
  multiplyTiles,
  packLeft,
  packRight,
  resultTile,
  ROW_BYTES,
  rowTable,
  unpackedTile,
} from './tiles';
import { all, at, entry } from './vector';

const ROW = <i32>(ROW_BYTES / 4);

function useLeft(array: usize, rows: i32, rowStep: i32, depth: i32, depthStep: i32): void {
  countFrom(rowTable(), 0, rowStep, rows);
  countFrom(columnTable(), 0, depthStep, depth);
  packLeft(array, rows, depth);
}

function useRight(
  array: usize,
  depth: i32,
  depthStep: i32,
  columns: i32,
  columnStep: i32,
  format: Format,
): void {
  countFrom(rowTable(), 0, depthStep, depth);
  countFrom(columnTable(), 0, columnStep, columns);
  packRight(array, depth, columns, format);
}

/** For up to this many queries, as in decoding, packing the keys and values would cost more than multiplying them. */
const FEW_ROWS = 4;

/** They are converted eight rows at a time, which stay in the first-level cache. */
function eightRows(array: usize, first: i32, count: i32, depth: i32, format: Format): usize {
  return asFloats(
    format,
    unpackedTile(),
    elementAt(array, first * depth, format),
    min(8, count - first) * depth,
  );
}

function dotRows(to: usize, a: usize, rows: i32, b: usize, columns: i32, depth: i32, format: Format): void {
  for (let first = 0; first < columns; first += 8) {
    let other = eightRows(b, first, columns, depth, format);
    for (let column = first; column < min(first + 8, columns); column++, other = at(other, depth))
      for (let i = 0; i < rows; i++)
        store<f32>(at(to, i * ROW + column), dot(at(a, i * depth), other, depth));
  }
}

function addRows(
  to: usize,
  rows: i32,
  weights: usize,
  b: usize,
  count: i32,
  width: i32,
  format: Format,
): void {
  const sums = resultTile() + 2 * QUERIES * ROW_BYTES;
  fill(sums, all(0), rows * width);
  for (let first = 0; first < count; first += 8) {
    const values = eightRows(b, first, count, width, format);
    for (let i = 0; i < rows; i++) {
      const factors = at(weights, i * ROW + first);
      if (first + 8 <= count) addEightScaled(at(sums, i * width), values, at(0, width), factors, 4, width);
      else
        for (let k = 0; k < count - first; k++)
          addScaled(at(sums, i * width), at(values, k * width), entry(factors, k), width);
    }
  }
  addScaled(to, sums, all(1), rows * width);
}

/** to = a bᵀ, where the rows of both have `depth` elements. */
export function multiplyRows(
  to: usize,
  a: usize,
  rows: i32,
  b: usize,
  columns: i32,
  depth: i32,
  format: Format = Format.float32,
): void {
  if (rows <= FEW_ROWS) return dotRows(to, a, rows, b, columns, depth, format);
  useLeft(a, rows, depth, depth, 1);
  useRight(b, depth, 1, columns, depth, format);
  multiplyTiles(rows, depth, columns, to, false);
}

/** to += weights b, for a tile of weights or its transpose. The rows of `to` and `b` have `width` elements. */
export function addWeighted(
  to: usize,
  rows: i32,
  weights: usize,
  isTransposed: bool,
  b: usize,
  count: i32,
  width: i32,
  format: Format = Format.float32,
): void {
  if (rows <= FEW_ROWS && !isTransposed) return addRows(to, rows, weights, b, count, width, format);
  const products = resultTile() + 2 * QUERIES * ROW_BYTES;
  useLeft(weights, rows, isTransposed ? 1 : ROW, count, isTransposed ? ROW : 1);
  useRight(b, count, width, width, 1, format);
  multiplyTiles(rows, count, width, products, false);
  for (let i = 0; i < rows; i++) addScaled(at(to, i * width), products + i * ROW_BYTES, all(1), width);
}
