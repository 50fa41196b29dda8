// Cuts matrix products into tiles. The order of each sum depends only on the shapes, never on the count of threads.

import { isNarrow, isWide, type DType } from '../../../protocol/dtype.js';
import { GROUP_SIZE, type Quantization } from '../../../protocol/quantization.js';
import { broadcastShapes, sizeOf } from '../../../protocol/shape.js';
import type { Expression, Operand, PrimitiveKernel, Storage } from '../../kernel.js';
import { broadcastLayout, collapse, denseLayout, type StridedLayout } from '../../layout.js';
import { CACHED_ELEMENTS, DOUBLE_TILE, Format, Packing, TILE } from '../assembly/codes.js';
import { Address, floats, inOrder, layoutWords, type Job, type Lowered, type Word } from '../job.js';
import { widened, withEpilogue } from './elementwise.js';
import { NO_FINISH, withFinish } from './finish.js';
import { isRowsByBlocks, rowsByBlocks } from './quantized.js';
import { sumParts } from './reduce.js';

/** An element's position is `offset` plus those that its batch, its row and its column have. */
export interface Matrices {
  readonly storage: Storage;
  readonly dtype: DType;
  /** Only a right operand can be quantised. */
  readonly quantization?: Quantization;
  readonly offset?: number;
  readonly batches: StridedLayout;
  readonly rows: StridedLayout;
  readonly columns: StridedLayout;
}

export const axes = (shape: readonly number[], strides: readonly number[]): StridedLayout => ({
  shape,
  strides,
  offset: 0,
});

export const line = (size: number, stride: number): StridedLayout => axes([size], [stride]);

export const transposed = (matrices: Matrices): Matrices => ({
  ...matrices,
  rows: matrices.columns,
  columns: matrices.rows,
});

const structOf = ({ storage, dtype, quantization, offset = 0, batches, rows, columns }: Matrices): Word => [
  new Address(storage, dtype, offset),
  Format[dtype],
  Packing[quantization ?? 'none'],
  layoutWords(batches),
  layoutWords(rows),
  layoutWords(columns),
];

/** Narrow operands stand for float32. */
export const resultDtype = ({ dtype }: { readonly dtype: DType }): DType =>
  isWide(dtype) ? dtype : 'float32';

const NS_PER_MULTIPLY_ADD = 0.05;
const NS_PER_PACKED_ELEMENT = 0.25;

/** A result of fewer tiles than this leaves threads idle, so its depth is cut into parts if that is long. */
const FEW_TILES = 4;
const SHORTEST_PART = 4 * TILE;
const MOST_PARTS = 32;

/** Smaller tiles spend too much of their time packing. */
const SMALLEST_TILE = 32;
const TILES_PER_THREAD = 2;

const THIN_ROWS = 2;

/** The size of each of `count` equal pieces, in whole steps. */
const pieceOf = (size: number, count: number, step: number): number => Math.ceil(size / count / step) * step;

/** Tiles that are as large as they can be, and as many as keeps every thread busy to the end. */
function tilesOf(
  rows: number,
  depth: number,
  columns: number,
  wanted: number,
  columnStep: number,
): [rows: number, columns: number] {
  let [down, across] = [Math.ceil(rows / TILE), Math.ceil(columns / TILE)];
  // A thread packs a shallow right tile only once, so the rows can be cut finely for nothing.
  while (depth <= TILE && wanted > 1 && down * across < 4 * wanted && rows / down >= 2 * SMALLEST_TILE)
    down *= 2;
  while (down * across < wanted && Math.max(rows / down, columns / across) >= 2 * SMALLEST_TILE) {
    if (rows / down >= columns / across) down *= 2;
    else across *= 2;
  }
  return [pieceOf(rows, down, 4), pieceOf(columns, across, columnStep)];
}

/** The stride of an axis that has only one. */
function strideOf(layout: StridedLayout): number | undefined {
  const { strides } = collapse(layout);
  return strides.length > 1 ? undefined : strides[0];
}

/** A left matrix of one tile is read where it lies, once for each strip of this many columns. No thread then packs what another does. */
function stripOf(left: Matrices, depth: number): number | undefined {
  if (sizeOf(left.rows.shape) > TILE || depth > TILE || strideOf(left.columns) !== 1) return undefined;
  return Math.min(Math.floor(CACHED_ELEMENTS / depth / 8) * 8, TILE);
}

function isThin(left: Matrices, right: Matrices, result: Matrices): boolean {
  const layouts = [left.rows, left.columns, right.rows, right.columns, result.rows];
  if (
    isNarrow(left.dtype) ||
    right.quantization ||
    sizeOf(left.rows.shape) > THIN_ROWS ||
    layouts.some((layout) => collapse(layout).shape.length > 1)
  )
    return false;
  return strideOf(right.columns) === 1 || (strideOf(right.rows) === 1 && strideOf(left.columns) === 1);
}

const countsOf = (left: Matrices, right: Matrices): number[] => [
  sizeOf(left.batches.shape),
  sizeOf(left.rows.shape),
  sizeOf(left.columns.shape),
  sizeOf(right.columns.shape),
];

/** The depth of each part, for a result that the sum of several can be written to. */
function partDepthOf(left: Matrices, right: Matrices): number {
  const [batches, rows, depth, columns] = countsOf(left, right);
  const hasFewTiles = batches * Math.ceil(rows / (TILE / 2)) * Math.ceil(columns / (TILE / 2)) < FEW_TILES;
  const parts = hasFewTiles ? Math.min(Math.floor(depth / SHORTEST_PART), MOST_PARTS) : 1;
  return pieceOf(depth, Math.max(parts, 1), TILE);
}

/** Writes the product as dense matrices, and then runs its epilogue. Tiles that hold whole sums start on that themselves. */
export function product(left: Matrices, right: Matrices, epilogue: Expression, threads: number): Lowered {
  const [batches, rows, depth, columns] = countsOf(left, right);
  const write = (output: Storage, finish?: Word): Lowered =>
    multiply(
      left,
      right,
      denseMatrices(output, batches, rows, columns, resultDtype(left)),
      threads,
      true,
      finish,
    );
  const canFinish = !isWide(left.dtype) && rows > THIN_ROWS && partDepthOf(left, right) >= depth;
  return canFinish ? withFinish(epilogue, columns, write) : withEpilogue(epilogue, write);
}

/** The result's columns must be neighbours. If it fills its storage in row-major order, it `isWhole`. */
export function multiply(
  left: Matrices,
  right: Matrices,
  result: Matrices,
  threads: number,
  isWhole: boolean,
  finish: Word = NO_FINISH,
): Lowered {
  const [batches, rows, depth, columns] = countsOf(left, right);
  const packed = batches * ((rows + columns) * depth + rows * columns);
  const work = batches * rows * depth * columns * NS_PER_MULTIPLY_ADD + packed * NS_PER_PACKED_ELEMENT;
  const argsWith = (target: Matrices, rest: Word[]): Word[] =>
    [structOf(left), structOf(right), structOf(target), rows, depth, columns].concat(rest);

  if (isWide(result.dtype)) {
    const units = batches * Math.ceil(rows / DOUBLE_TILE) * Math.ceil(columns / DOUBLE_TILE);
    return { jobs: [{ kernel: 'multiplyDoubles', units, work: 3 * work, args: argsWith(result, []) }] };
  }
  if (isThin(left, right, result)) {
    const width = Math.min(4 * TILE, pieceOf(columns, Math.ceil(threads / batches), 16));
    const units = batches * Math.ceil(columns / width);
    return { jobs: [{ kernel: 'multiplyThin', units, work: work / 2, args: argsWith(result, [width]) }] };
  }

  const partDepth = isWhole ? partDepthOf(left, right) : pieceOf(depth, 1, TILE);
  const parts = Math.ceil(depth / partDepth);
  const wanted = threads > 1 ? (threads * TILES_PER_THREAD) / (batches * parts) : 1;
  const strip = right.quantization ? undefined : stripOf(left, depth);
  const columnStep = right.quantization ? GROUP_SIZE : 8;
  const tile =
    strip && columns >= strip * wanted
      ? [rows, strip]
      : tilesOf(rows, partDepth, columns, wanted, columnStep);
  const units = batches * parts * Math.ceil(rows / tile[0]) * Math.ceil(columns / tile[1]);
  const jobOn = (target: Matrices): Job => ({
    kernel: 'multiply',
    units,
    work,
    args: argsWith(target, [finish, tile[0], tile[1], partDepth]),
  });
  if (parts === 1) return { jobs: [jobOn(result)] };

  const partials = denseMatrices(floats(batches * parts * rows * columns), batches * parts, rows, columns);
  return inOrder(
    { jobs: [jobOn(partials)] },
    sumParts(partials.storage, batches, parts, rows * columns, result.storage),
  );
}

const denseMatrices = (
  storage: Storage,
  batches: number,
  rows: number,
  columns: number,
  dtype: DType = 'float32',
): Matrices => ({
  storage,
  dtype,
  offset: 0,
  batches: line(batches, rows * columns),
  rows: line(rows, columns),
  columns: denseLayout([columns]),
});

export function matMul(kernel: PrimitiveKernel<'MatMul'>, threads: number): Lowered {
  if (isRowsByBlocks(kernel)) return rowsByBlocks(kernel);
  const { inputs, attrs, epilogue } = kernel;
  // The few rows of a thin product are read again for each column, so they are converted once.
  const [[a, wideningA], [b, wideningB]] = inputs.map((x, i): [Operand, Lowered] =>
    (
      i === 0
        ? x.shape.at(attrs.transposeA ? -1 : -2)! <= THIN_ROWS
        : x.shape.at(attrs.transposeB ? -2 : -1) === 1
    )
      ? widened(x)
      : [x, { jobs: [] }],
  );
  const batchShape = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const matricesOf = (
    { storage, dtype, quantization, shape, strides, offset }: Operand,
    isTransposed: boolean,
  ): Matrices => {
    const along = (axis: number): StridedLayout => line(shape.at(axis)!, strides.at(axis)!);
    const batches = broadcastLayout(axes(shape.slice(0, -2), strides), batchShape);
    return {
      storage,
      dtype,
      quantization,
      offset,
      batches,
      rows: along(isTransposed ? -1 : -2),
      columns: along(isTransposed ? -2 : -1),
    };
  };
  let [left, right] = [matricesOf(a, attrs.transposeA), matricesOf(b, attrs.transposeB)];
  // One column lies in memory as one row does.
  if (right.columns.shape[0] === 1 && !right.quantization)
    [left, right] = [transposed(right), transposed(left)];
  const lowered = product(left, right, epilogue!, threads);
  return a === inputs[0] && b === inputs[1] ? lowered : inOrder(wideningA, wideningB, lowered);
}
