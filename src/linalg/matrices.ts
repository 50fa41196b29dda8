// What the linear algebra shares. A matrix is the last two axes of a tensor.

import { withRules } from '../autodiff/custom-grad.js';
import { context, withRecorders } from '../core/dispatch.js';
import { asFloat, asTensor, checkRank, constant, iota, widened, type TensorLike } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { checkedCondition } from '../ops/checks.js';
import { sliceAlong } from '../ops/regions.js';
import { isWide } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';

export const asMatrices = (x: TensorLike, name = 'the matrix'): Tensor =>
  checkRank(name, asFloat(x), 2, Infinity);

export function checkSquare(x: Tensor): Tensor {
  if (rowsOf(x) === columnsOf(x)) return x;
  throw invalid(`the matrix must be square, but has shape ${show(x.shape)}`);
}

/** Halves are computed in float32, and only the results are rounded. */
export const inFullPrecision = (x: Tensor, compute: (x: Tensor) => Tensor[]): Tensor[] =>
  compute(widened(x)).map((y) => asTensor(y, x.dtype));

export const rowsOf = (x: Tensor): number => x.shape.at(-2)!;
export const columnsOf = (x: Tensor): number => x.shape.at(-1)!;

export const epsilonOf = ({ dtype }: Tensor): number => (isWide(dtype) ? 2 ** -52 : 2 ** -23);

export const transposed = (x: Tensor): Tensor => x.moveAxis(-1, -2);

export const symmetric = (x: Tensor): Tensor => x.add(transposed(x)).mul(0.5);

export const firstColumns = (x: Tensor, count: number): Tensor => sliceAlong(x, x.rank - 1, 0, count);

/** Cuts an axis in two at `at`. */
export const cutAt = (x: Tensor, at: number, axis: -1 | -2): Tensor[] => x.split([at, -1], axis);

/** With the dtype and the leading axes of `x`. */
export const zerosBeside = (x: Tensor, rows: number, columns: number): Tensor =>
  constant({ dtype: x.dtype, shape: [...x.shape.slice(0, -2), rows, columns] }, 0);

export const isDiagonal = (rows: number, columns = rows): Tensor =>
  iota(rows).expandDims(1).equal(iota(columns));

export const identityFor = (x: Tensor, rows = rowsOf(x), columns = rows): Tensor =>
  isDiagonal(rows, columns).cast(x.dtype);

/** The largest magnitude along some axes, or 1 where all are zero. Squares of the quotients neither overflow nor vanish. */
export function scaleOf(x: Tensor, axes: number[]): Tensor {
  const largest = x.abs().max(axes, true).stopGradient();
  return largest.where(largest.greater(0).logicalOr(largest.isNaN()), 1);
}

/** The same values, as a tensor that fails with `message` unless all of a condition holds. */
export const failingUnless = (condition: Tensor, message: string, x: Tensor): Tensor =>
  x.add(checkedCondition(condition, message).cast(x.dtype));

/** Gives results a closed-form gradient. No tape sees how they are computed, nor the values after them that it saves. */
export function withGradient(
  inputs: readonly Tensor[],
  compute: () => Tensor[],
  gradient: Rules['gradient'],
  savedCount = 0,
): Tensor[] {
  const values = withRecorders([], compute);
  const saved = values.splice(values.length - savedCount);
  return context.recorders.length > 0
    ? withRules(context.label!, inputs, values, { saves: 'both', gradient }, saved)
    : values;
}
