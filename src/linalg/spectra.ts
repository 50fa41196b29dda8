// Eigenvalues and singular values, both by one-sided Jacobi: rows are turned in pairs until all are orthogonal.

import { op } from '../core/op.js';
import { asTensor, constant, type TensorLike } from '../core/operands.js';
import type { Forward } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { addN } from '../ops/joining.js';
import { isWide } from '../protocol/dtype.js';
import { repeat } from '../trace/loops.js';
import { Factor, qrOf } from './blocked.js';
import {
  asMatrices,
  checkSquare,
  columnsOf,
  epsilonOf,
  identityFor,
  inFullPrecision,
  isDiagonal,
  rowsOf,
  scaleOf,
  symmetric,
  transposed,
  withGradient,
} from './matrices.js';

/** About ten are usual. Rows that depend on others take more, since each sweep shrinks what is left of them only by a factor. */
const MOST_SWEEPS = 60;

function orthogonalized(rows: Tensor): Tensor {
  // A sweep also turns the pairs whose cosines it reports, so the last leaves far smaller ones than this.
  const settled = isWide(rows.dtype) ? 2 ** -46 : 2 ** -19;
  const sweep = ([x, left]: Tensor[]): Tensor[] => {
    const [next, cosines] = Factor([x], { method: 'jacobi' });
    return [next, left.sub(1).where(cosines.greater(settled).any(), 0)];
  };
  return repeat(([, left]) => [left.greater(0)], sweep, [rows, asTensor(MOST_SWEEPS, 'int32')])[0];
}

const lengthsOf = (rows: Tensor): Tensor => rows.square().sum(-1).sqrt();

/** The values in order, and their rows in the same order. */
function sorted(values: Tensor, rows: Tensor, descending: boolean): Tensor[] {
  const order = values.argSort({ descending });
  return [values.gather(order, -1, values.rank - 1), rows.gather(order, -2, values.rank - 1)];
}

const noValues = (x: Tensor): Tensor => constant({ dtype: x.dtype, shape: x.shape.toSpliced(-2, 1) }, 0);

function eigenOf(given: Tensor): Tensor[] {
  if (given.size === 0) return [noValues(given), given];
  const whole = given.tril().add(transposed(given.tril(-1)));
  const scale = scaleOf(whole, [-2, -1]);
  const a = whole.div(scale);
  // Shifted to be positive definite, the matrix has its eigenvectors as singular vectors. A smaller shift keeps more digits, and
  // the eighth root of the sum of the eigenvalues' eighth powers is only a little above the largest.
  const square = a.matMul(a);
  const size = lengthsOf(square).max(-1).maximum(1).expandDims(-1).expandDims(-1);
  const bound = square
    .div(size)
    .matMul(square.div(size))
    .square()
    .sum([-2, -1], true)
    .pow(1 / 8)
    .mul(size.sqrt());
  const turned = orthogonalized(a.div(bound.maximum(1).mul(1.25)).add(identityFor(a)));
  const vectors = turned.div(lengthsOf(turned).expandDims(-1));
  const [values, rows] = sorted(vectors.matMul(a).mul(vectors).sum(-1), vectors, false);
  return [values.mul(scale.squeeze(-1)), transposed(rows)];
}

/** `1 / (values[j] + sign * values[i])` off the diagonal. It is 0 where the divisor is lost in the values' rounding. */
function inverseGaps(values: Tensor, sign: 1 | -1): Tensor {
  const gaps = values.expandDims(-2).add(values.expandDims(-1).mul(sign));
  const noise = values
    .abs()
    .max(-1, true)
    .expandDims(-1)
    .mul(4 * epsilonOf(values));
  const isLost = gaps
    .abs()
    .lessEqual(noise)
    .logicalOr(isDiagonal(columnsOf(values)));
  return gaps.where(isLost.logicalNot(), 1).reciprocal().where(isLost.logicalNot(), 0);
}

/** `[values, vectors]` of a symmetric matrix, of which it reads the lower triangle. The values rise, and each vector is a column. */
export const eigh = op('eigh', (a: TensorLike): [Tensor, Tensor] => {
  const decompose = (matrix: Tensor): Tensor[] =>
    withGradient(
      [matrix],
      () => eigenOf(matrix),
      (dValues, _, { outputs: [values, vectors], dys: [, dVectors] }) => {
        const scaled = vectors.mul(dValues.expandDims(-2));
        const turned =
          dVectors && vectors.matMul(vectors.matMul(dVectors, true).mul(inverseGaps(values, -1)));
        return [symmetric((turned ? scaled.add(turned) : scaled).matMul(vectors, false, true))];
      },
    );
  return inFullPrecision(checkSquare(asMatrices(a)), decompose) as [Tensor, Tensor];
});

/** Rows that are orthogonal but for rounding, at length 1. Those that are zero are filled in. */
function orthonormal(rows: Tensor): Tensor {
  const [q, r] = qrOf(rows);
  return q.neg().where(r.diagonal().less(0).expandDims(-1), q);
}

/** For a matrix that is not wide. */
function singularOf(given: Tensor): Tensor[] {
  const count = columnsOf(given);
  if (given.size === 0)
    return [given, noValues(given), constant({ dtype: given.dtype, shape: given.shape.with(-2, count) }, 0)];
  const scale = scaleOf(given, [-2, -1]);
  const scaled = transposed(given.div(scale));
  const [q, columns] = rowsOf(given) > count ? qrOf(scaled) : [undefined, scaled];
  const turned = orthogonalized(columns);
  const [values, rows] = sorted(lengthsOf(turned), turned, true);
  const u = orthonormal(rows);
  // The product is each singular value times its row of Vᵀ, which spares Jacobi from keeping its turns.
  const vh = orthonormal(u.matMul(columns, false, true));
  return [transposed(q ? u.matMul(q) : u), values.mul(scale.squeeze(-1)), vh];
}

function singularGradient({ outputs: [u, values, vh], dys: [dU, dValues, dVh] }: Forward<unknown>): Tensor {
  const terms = dValues ? [u.mul(dValues.expandDims(-2))] : [];
  const [ofU, ofV] = [dU && u.matMul(dU, true), dVh && vh.matMul(dVh, false, true)];
  if (ofU || ofV) {
    // Only a turn of U and V together is undetermined where two values are equal, so that part stands by itself.
    const [left, right] = [ofU, ofV].map((x) => (x ? x.sub(transposed(x)).mul(0.5) : asTensor(0, u.dtype)));
    terms.push(
      u.matMul(
        left
          .add(right)
          .mul(inverseGaps(values, -1))
          .add(left.sub(right).mul(inverseGaps(values, 1))),
      ),
    );
  }
  if (ofU && rowsOf(u) > columnsOf(u)) {
    const isLost = values.lessEqual(values.max(-1, true).mul(4 * epsilonOf(values))).expandDims(-2);
    terms.push(dU!.sub(u.matMul(ofU)).divNoNan(values.expandDims(-2).where(isLost.logicalNot(), 0)));
  }
  return addN(terms).matMul(vh);
}

/** The thin `[u, s, vh]`, whose product with `s` as a diagonal is `a`. The singular values fall. */
export const svd = op('svd', (a: TensorLike): [Tensor, Tensor, Tensor] => {
  const ofTall = (matrix: Tensor): Tensor[] =>
    withGradient(
      [matrix],
      () => singularOf(matrix),
      (_, __, forward) => [singularGradient(forward)],
    );
  return inFullPrecision(asMatrices(a), (matrix) => {
    if (rowsOf(matrix) >= columnsOf(matrix)) return ofTall(matrix);
    const [v, values, uh] = ofTall(transposed(matrix));
    return [transposed(uh), values, transposed(v)];
  }) as [Tensor, Tensor, Tensor];
});
