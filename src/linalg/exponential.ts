import { op } from '../core/op.js';
import type { TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { concat } from '../ops/joining.js';
import { isWide } from '../protocol/dtype.js';
import { repeat } from '../trace/loops.js';
import {
  asMatrices,
  checkSquare,
  cutAt,
  identityFor,
  inFullPrecision,
  rowsOf,
  scaleOf,
  transposed,
  withGradient,
} from './matrices.js';

/** Halves the matrix until its norm is at most 2, sums Taylor's series, and squares that as often. */
function scaledAndSquared(a: Tensor): Tensor {
  if (a.size === 0) return a;
  const wanted = a.abs().sum(-2, true).max(-1, true).log2().sub(1).ceil();
  const halvings = wanted.where(wanted.isFinite(), 0).maximum(0);
  const [small, identity] = [a.mul(halvings.onesLike().mul(0.5).pow(halvings)), identityFor(a)];
  let sum = identity;
  for (let term = isWide(a.dtype) ? 24 : 15; term > 0; term--)
    sum = small.matMul(sum).div(term).add(identity);
  const square = ([x, left]: Tensor[]): Tensor[] => [x.matMul(x).where(left.greater(0), x), left.sub(1)];
  return repeat(([, left]) => [left.greater(0).any()], square, [sum, halvings])[0];
}

/** The derivative in a direction is a corner of the exponential of a matrix of twice the size. */
function exponential(matrix: Tensor): Tensor {
  return withGradient(
    [matrix],
    () => [scaledAndSquared(matrix)],
    (dy, [a]) => {
      const [turned, size, scale] = [transposed(a), rowsOf(a), scaleOf(dy, [-2, -1])];
      const whole = concat(
        [concat([turned, dy.div(scale)], -1), concat([turned.zerosLike(), turned], -1)],
        -2,
      );
      return [cutAt(cutAt(exponential(whole), size, -2)[0], size, -1)[1].mul(scale)];
    },
  )[0];
}

/** The matrix exponential. */
export const expm = op(
  'expm',
  (a: TensorLike): Tensor =>
    inFullPrecision(checkSquare(asMatrices(a)), (matrix) => [exponential(matrix)])[0],
);
