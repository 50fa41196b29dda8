// The triangles and diagonals of matrices.

import { op } from '../core/op.js';
import { asNumeric, asTensor, checkRank, constant, iota, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axesOf, integerOf, optionsOf, optionsOr } from '../protocol/arguments.js';
import { indicesUpTo } from '../protocol/shape.js';
import { sliceAlong } from './regions.js';

/** Keeps the entries for which `keeps` holds of how far they lie above the diagonal. */
export function keeping(x: TensorLike, keeps: (above: Tensor) => Tensor): Tensor {
  const matrices = checkRank('x', asTensor(x), 2, Infinity);
  const [rows, columns] = matrices.shape.slice(-2);
  return matrices.where(keeps(iota(columns).sub(iota(rows).expandDims(1))), constant(matrices, 0));
}

type Diagonal = number | { readonly k?: number };

const offsetOf = (k: Diagonal | undefined): number => integerOf('k', optionsOr(k, ['k']).k ?? 0);

/** Zeroes each matrix above its `k`-th diagonal, which counts up from the main one. */
export const tril = op('tril', (x: TensorLike, k?: Diagonal): Tensor =>
  keeping(x, (above) => above.lessEqual(offsetOf(k))),
);

/** Zeroes each matrix below its `k`-th diagonal. */
export const triu = op('triu', (x: TensorLike, k?: Diagonal): Tensor =>
  keeping(x, (above) => above.greaterEqual(offsetOf(k))),
);

export interface DiagonalOptions {
  /** How far above the main diagonal it lies. The default is 0. */
  readonly offset?: number;
  /** The axis of the rows. The default is -2, where NumPy has 0. */
  readonly axis1?: number;
  /** The axis of the columns. The default is -1, where NumPy has 1. */
  readonly axis2?: number;
}

/** The diagonal of each matrix, as a new last axis. */
export const diagonal = op('diagonal', (x: TensorLike, options?: DiagonalOptions): Tensor => {
  const { offset = 0, axis1 = -2, axis2 = -1 } = optionsOf(options, ['offset', 'axis1', 'axis2']);
  const value = checkRank('x', asTensor(x), 2, Infinity);
  const axes = axesOf([axis1, axis2], value.rank);
  const matrices = value.transpose([
    ...indicesUpTo(value.rank).filter((axis) => !axes.includes(axis)),
    ...axes,
  ]);
  const [rows, columns] = matrices.shape.slice(-2);
  const [row, column] = [Math.max(-integerOf('offset', offset), 0), Math.max(offset, 0)];
  const count = Math.max(Math.min(rows - row, columns - column), 0);
  const flat = matrices.reshape([...matrices.shape.slice(0, -2), rows * columns]);
  return sliceAlong(flat, value.rank - 2, row * columns + column, count, columns + 1);
});

/** The sum of `diagonal`. */
export const trace = op('trace', (x: TensorLike, options?: DiagonalOptions): Tensor =>
  diagonal(asNumeric(x), options).sum(-1),
);
