import { op } from '../core/op.js';
import type { TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { optionsOf, shareOf } from '../protocol/arguments.js';
import {
  asMatrices,
  columnsOf,
  epsilonOf,
  inFullPrecision,
  rowsOf,
  transposed,
  withGradient,
} from './matrices.js';
import { withRightSides } from './solving.js';
import { svd } from './spectra.js';

export interface RankOptions {
  /** A singular value up to this share of the largest counts as zero. The default is just above what rounding can leave. */
  readonly rcond?: number;
}

function pseudoInverse(matrix: Tensor, options: RankOptions | undefined): Tensor {
  const [rows, columns] = [rowsOf(matrix), columnsOf(matrix)];
  if (rows < columns) return transposed(pseudoInverse(transposed(matrix), options));
  // The usual bound grows with the rows, and in float32 would drop a hundredth at 100,000 of them.
  const { rcond = epsilonOf(matrix) * Math.max(columns, Math.sqrt(rows), 8) } = optionsOf(options, ['rcond']);
  const compute = (): Tensor[] => {
    const [u, values, vh] = svd(matrix);
    const isDropped = values.lessEqual(values.max(-1, true).mul(shareOf('rcond', rcond)));
    return [vh.matMul(u.divNoNan(values.where(isDropped.logicalNot(), 0).expandDims(-2)), true, true)];
  };
  // Golub and Pereyra's derivative, which holds while the rank stays the same.
  return withGradient([matrix], compute, (dy, [a], { y }) => {
    const inner = y.matMul(dy, false, true);
    const outside = transposed(dy)
      .sub(a.matMul(inner))
      .matMul(y.matMul(y, false, true));
    return [outside.add(y.matMul(inner.sub(inner.matMul(y.matMul(a))).sub(transposed(inner)), true))];
  })[0];
}

/** The pseudo-inverse, by `svd`. */
export const pinv = op(
  'pinv',
  (a: TensorLike, options?: RankOptions): Tensor =>
    inFullPrecision(asMatrices(a), (matrix) => [pseudoInverse(matrix, options)])[0],
);

/** The shortest `x` that brings `a x` nearest to `b`, which is a vector or matrices. */
export const lstsq = op('lstsq', (a: TensorLike, b: TensorLike, options?: RankOptions): Tensor =>
  withRightSides(a, b, (matrix, sides) => pseudoInverse(matrix, options).matMul(sides)),
);
