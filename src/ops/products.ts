// Products of matrices and vectors.

import { op } from '../core/op.js';
import { checkRank, promoted, roundedOnce, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { isInexact, isInteger } from '../protocol/dtype.js';
import { inferSpecs } from '../protocol/primitives/index.js';
import { sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { mul } from './arithmetic.js';
import { fromRealProducts } from './bilinear.js';
import { sum } from './reductions.js';
import { expandDims, moveAxis, reshape } from './shapes.js';

const MatMul = primitive('MatMul', {
  composite: fromRealProducts('MatMul'),
  kind: 'bilinear',
  saves: 'others',
  gradient: (dy, [a, b], { attrs: { transposeA, transposeB } }) => [
    (): Tensor => (transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB)),
    (): Tensor => (transposeB ? matMul(dy, a, true, transposeA) : matMul(a, dy, !transposeA, false)),
  ],
});

/** The matrix product over the last two axes. The axes before them broadcast. */
export const matMul = op(
  'matMul',
  (a: TensorLike, b: TensorLike, transposeA?: boolean, transposeB?: boolean): Tensor => {
    const [left, right] = promoted([a, b], 'int32');
    if (left.rank < 2 || right.rank < 2) {
      throw invalid(
        `both must have rank 2 or more: ${show(left.shape)} x ${show(right.shape)}. For vectors, use dot`,
      );
    }
    const attrs = { transposeA: Boolean(transposeA), transposeB: Boolean(transposeB) };
    if (left.quantization && !right.quantization) {
      inferSpecs('MatMul', [left, right], attrs);
      // The kernels read blocks only on the right.
      return moveAxis(matMul(right, left, !transposeB, !transposeA), -1, -2);
    }
    const isOneProduct = left.rank > 2 && right.rank === 2 && !transposeA;
    if (isInexact(left.dtype) && !isOneProduct) return MatMul([left, right], attrs);

    const [{ shape }] = inferSpecs('MatMul', [left, right], attrs);
    if (isInteger(left.dtype)) {
      // The products fuse into the sum, so they are never stored.
      const [rows, columns] = [
        transposeA ? moveAxis(left, -1, -2) : left,
        transposeB ? moveAxis(right, -1, -2) : right,
      ];
      return sum(mul(expandDims(rows, -1), expandDims(columns, -3)), -2);
    }
    // As one tall product, the gradient of `b` needs no copy for each batch.
    const rows = reshape(left, [sizeOf(left.shape.slice(0, -1)), left.shape.at(-1)!]);
    return reshape(MatMul([rows, right], attrs), shape);
  },
);

/** The product of two vectors or matrices, or one of each. */
export const dot = op('dot', (a: TensorLike, b: TensorLike): Tensor => {
  const [left, right] = promoted([a, b], 'int32').map((each, i) => checkRank('ab'[i], each, 1, 2));
  if (left.shape.at(-1) !== right.shape[0])
    throw invalid(`inner sizes differ: ${show(left.shape)} x ${show(right.shape)}`);
  if (right.rank === 1) return roundedOnce([left, right], (x, y) => sum(mul(x, y), -1), 'int32');
  return left.rank === 2 ? matMul(left, right) : reshape(matMul(expandDims(left), right), [right.shape[1]]);
});

/** The matrix of every product of a value of `a` and a value of `b`. */
export const outerProduct = op('outerProduct', (a: TensorLike, b: TensorLike): Tensor => {
  const [left, right] = promoted([a, b]).map((each, i) => checkRank('ab'[i], each, 1));
  return mul(expandDims(left, 1), right);
});
