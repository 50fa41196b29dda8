// Factors matrices of any size by halving them. Only narrow panels go to the kernels, and most of the work is `matMul`.
// LU and QR work on the transpose, so that a kernel finds each column of the matrix in one run of memory.

import { constant } from '../core/operands.js';
import { primitive, primitiveWithOutputs } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { concat } from '../ops/joining.js';
import {
  columnsOf,
  cutAt,
  firstColumns,
  identityFor,
  isDiagonal,
  rowsOf,
  scaleOf,
  transposed,
  zerosBeside,
} from './matrices.js';

export const Factor = primitiveWithOutputs('Factor', null);
const TriangularSolve = primitive('TriangularSolve', null);

/** The most rows that a kernel takes: of a square block, and of a panel that may be long. */
const [BLOCK, PANEL] = [64, 32];

/** Cuts at a whole number of blocks, so that the products have round sizes. */
const halfOf = (size: number, block: number): number => block * Math.ceil(size / block / 2);

/** The top left, bottom left and bottom right quarters. */
function lowerQuarters(x: Tensor, half: number): Tensor[] {
  const [top, bottom] = cutAt(x, half, -2);
  return [firstColumns(top, half), ...cutAt(bottom, half, -1)];
}

/** Solves `lower x = b`, and never reads above the diagonal. `b` has all the leading axes that `lower` has. */
export const solveLower = (lower: Tensor, b: Tensor): Tensor =>
  tidy(() => {
    const size = rowsOf(lower);
    if (size <= BLOCK) return TriangularSolve([lower.broadcastTo(b.shape.with(-1, size)), b]);
    const half = halfOf(size, BLOCK);
    const [[first, below, second], [top, bottom]] = [lowerQuarters(lower, half), cutAt(b, half, -2)];
    const solved = solveLower(first, top);
    return concat([solved, solveLower(second, bottom.sub(below.matMul(solved)))], -2);
  });

/** Read backwards, an upper triangle is a lower one. */
export const solveUpper = (upper: Tensor, b: Tensor): Tensor =>
  solveLower(upper.reverse([-2, -1]), b.reverse(-2)).reverse(-2);

/** From the lower triangle of `a`. A pivot that is not above zero leaves a NaN on the diagonal. */
export const choleskyOf = (a: Tensor): Tensor =>
  tidy(() => {
    const size = rowsOf(a);
    if (size <= BLOCK) return transposed(Factor([transposed(a)], { method: 'cholesky' })[0]).tril();
    const half = halfOf(size, BLOCK);
    const [first, below, second] = lowerQuarters(a, half);
    const top = choleskyOf(first);
    const side = solveLower(top, transposed(below));
    const bottom = choleskyOf(second.sub(side.matMul(side, true)));
    return concat(
      [concat([top, zerosBeside(a, half, size - half)], -1), concat([transposed(side), bottom], -1)],
      -2,
    );
  });

/** Takes the entries of each row of `x`, or of each of its vectors if it has one axis less, in the order for that matrix. */
const reordered = (x: Tensor, order: Tensor): Tensor => x.gather(order, -1, order.rank - 1);

export const withUnitDiagonal = (x: Tensor): Tensor =>
  x.where(isDiagonal(rowsOf(x), columnsOf(x)).logicalNot(), 1);

/** `columns` is the transpose of a tall matrix. It gives the transpose of L and U in one, and the order of the matrix's rows. */
export const luOf = (columns: Tensor): [packed: Tensor, order: Tensor] =>
  tidy(() => {
    const count = rowsOf(columns);
    if (count <= PANEL) {
      const [packed, order] = Factor([columns], { method: 'lu' });
      return [packed, order.toInt()];
    }
    const half = halfOf(count, PANEL);
    const [left, right] = cutAt(columns, half, -2);
    const [first, order] = luOf(left);
    const [[corner, below], [beside, rest]] = [first, reordered(right, order)].map((x) => cutAt(x, half, -1));
    const upper = solveLower(withUnitDiagonal(transposed(corner)), transposed(beside));
    const [second, laterOrder] = luOf(rest.sub(upper.matMul(below, true)));
    const [early, late] = cutAt(order, half, -1);
    return [
      concat(
        [concat([corner, reordered(below, laterOrder)], -1), concat([transposed(upper), second], -1)],
        -2,
      ),
      concat([early, reordered(late, laterOrder)], -1),
    ];
  });

/** The product of the reflections is `I - vectorsᵀ weighted`, and `lower` is the transpose of R. */
type Reflections = [vectors: Tensor, weighted: Tensor, lower: Tensor];

const reflectionsOf = (columns: Tensor): Reflections =>
  tidy(() => {
    const count = rowsOf(columns);
    if (count <= PANEL) {
      const [packed, extras] = Factor([columns], { method: 'qr' });
      const taus = firstColumns(extras, count).expandDims(-1);
      const vectors = withUnitDiagonal(packed.triu()).where(taus.notEqual(0), 0);
      // This is the inverse of LAPACK's triangular T (Puglisi, 1992).
      const inverse = vectors
        .matMul(vectors, false, true)
        .where(isDiagonal(count).logicalNot(), taus.where(taus.notEqual(0), 1).reciprocal());
      return [vectors, solveUpper(inverse, vectors), firstColumns(packed, count).tril()];
    }
    const half = halfOf(count, PANEL);
    const [left, right] = cutAt(columns, half, -2);
    const [vectors, weighted, lower] = reflectionsOf(left);
    const [beside, rest] = cutAt(right.sub(right.matMul(vectors, false, true).matMul(weighted)), half, -1);
    const later = reflectionsOf(rest);
    const [laterVectors, laterWeighted] = later
      .slice(0, 2)
      .map((x) => concat([zerosBeside(x, count - half, half), x], -1));
    return [
      concat([vectors, laterVectors], -2),
      concat(
        [weighted.sub(weighted.matMul(laterVectors, false, true).matMul(laterWeighted)), laterWeighted],
        -2,
      ),
      concat(
        [concat([lower, zerosBeside(lower, half, count - half)], -1), concat([beside, later[2]], -1)],
        -2,
      ),
    ];
  });

/** `columns` is the transpose of a tall matrix. It gives the transposes of Q's first `count` columns, and of the square R. */
export function qrOf(columns: Tensor, count = rowsOf(columns)): [q: Tensor, r: Tensor] {
  const identity = identityFor(columns, count, columnsOf(columns));
  if (columns.size === 0)
    return [
      identity.broadcastTo(columns.shape.with(-2, count)),
      constant({ dtype: columns.dtype, shape: columns.shape.with(-1, rowsOf(columns)) }, 0),
    ];
  const scales = scaleOf(columns, [-1]);
  const [vectors, weighted, lower] = reflectionsOf(columns.div(scales));
  return [identity.sub(firstColumns(weighted, count).matMul(vectors, true)), lower.mul(scales)];
}
