// Cholesky's factor, linear systems and inverses.

import { op } from '../core/op.js';
import { asTensor, checkRank, checkReal, promoted, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { optionsOf } from '../protocol/arguments.js';
import { broadcastShapes } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { choleskyOf, luOf, solveLower, solveUpper, withUnitDiagonal } from './blocked.js';
import {
  asMatrices,
  checkSquare,
  failingUnless,
  identityFor,
  inFullPrecision,
  isDiagonal,
  rowsOf,
  symmetric,
  transposed,
  withGradient,
} from './matrices.js';

/** The lower triangular `l` with `l lᵀ = a`. It reads the lower triangle of `a`, and fails unless that is positive definite. */
export const cholesky = op('cholesky', (a: TensorLike): Tensor => {
  const factor = (matrix: Tensor): Tensor[] =>
    withGradient(
      [matrix],
      () => {
        const lower = choleskyOf(matrix);
        return [failingUnless(lower.diagonal().greater(0), 'the matrix is not positive definite', lower)];
      },
      (dy, _, { y }) => {
        const product = y.matMul(dy, true).tril();
        const halved = product.mul(0.5).where(isDiagonal(rowsOf(y)), product);
        return [symmetric(substituted(y, transposed(substituted(y, halved, true, true)), true, true))];
      },
    );
  return inFullPrecision(checkSquare(asMatrices(a)), factor)[0];
});

/** Calls `solve` with the right sides as matrices, which have the leading axes of both operands. A vector stays a vector. */
export function withRightSides(
  a: TensorLike,
  b: TensorLike,
  solve: (a: Tensor, b: Tensor) => Tensor,
): Tensor {
  const [matrix, sides] = promoted([a, b], 'float32').map(checkReal);
  checkRank('the matrix', matrix, 2, Infinity);
  const columns = checkRank('b', sides, 1, Infinity).rank === 1 ? sides.expandDims(1) : sides;
  if (rowsOf(columns) !== rowsOf(matrix))
    throw invalid(
      `a matrix of shape ${show(matrix.shape)} needs a b of ${rowsOf(matrix)} rows, not of shape ${show(sides.shape)}`,
    );
  const leading = broadcastShapes(matrix.shape.slice(0, -2), columns.shape.slice(0, -2));
  const x = solve(widened(matrix), widened(columns).broadcastTo([...leading, ...columns.shape.slice(-2)]));
  return asTensor(sides.rank === 1 ? x.squeeze(-1) : x, matrix.dtype);
}

/** The gradient of the matrix of a system, from the solution and the gradient of the right side. */
const ofMatrix = (x: Tensor, db: Tensor, transpose: boolean): Tensor =>
  (transpose ? x.matMul(db, false, true) : db.matMul(x, false, true)).neg();

function substituted(a: Tensor, b: Tensor, lower: boolean, transpose: boolean): Tensor {
  return withGradient(
    [a, b],
    () => [(lower === transpose ? solveUpper : solveLower)(transpose ? transposed(a) : a, b)],
    (dx, [matrix], { y }) => {
      const db = substituted(matrix, dx, lower, !transpose);
      return [() => ofMatrix(y, db, transpose)[lower ? 'tril' : 'triu'](), db];
    },
  )[0];
}

const unlessSingular = (triangle: Tensor, x: Tensor): Tensor =>
  failingUnless(triangle.diagonal().notEqual(0), 'the matrix is singular', x);

export interface TriangularSolveOptions {
  /** Which triangle of `a` is read. The default is true. */
  readonly lower?: boolean;
  /** Solves with the transpose of that triangle. */
  readonly transpose?: boolean;
}

/** The `x` with `a x = b` for a triangular `a`. It fails at a zero on the diagonal. */
export const triangularSolve = op(
  'triangularSolve',
  (a: TensorLike, b: TensorLike, options?: TriangularSolveOptions): Tensor => {
    const { lower = true, transpose } = optionsOf(options, ['lower', 'transpose']);
    return withRightSides(a, b, (matrix, sides) =>
      unlessSingular(matrix, substituted(checkSquare(matrix), sides, Boolean(lower), Boolean(transpose))),
    );
  },
);

/** Solves with `a`, or with its transpose. Every derivative uses the same factors again. */
function solvedBy(a: Tensor, b: Tensor, transpose: boolean, factors?: readonly Tensor[]): Tensor {
  const compute = (): Tensor[] => {
    const [packed, order] = factors ?? luOf(transposed(a));
    const rowsAt = (x: Tensor, places: Tensor): Tensor =>
      x.gather(places.broadcastTo(x.shape.slice(0, -1)), -2, x.rank - 2);
    const x = transpose
      ? rowsAt(solveUpper(withUnitDiagonal(packed), solveLower(packed, b)), order.argSort())
      : solveUpper(transposed(packed), solveLower(withUnitDiagonal(transposed(packed)), rowsAt(b, order)));
    return [factors ? x : unlessSingular(packed, x), packed, order];
  };
  return withGradient(
    [a, b],
    compute,
    (dx, [matrix], { y, saved }) => {
      const db = solvedBy(matrix, dx, !transpose, saved);
      return [() => ofMatrix(y, db, transpose), db];
    },
    2,
  )[0];
}

/** The `x` with `a x = b`, by LU with partial pivoting. `b` is a vector or matrices. It fails at a pivot of zero. */
export const solve = op('solve', (a: TensorLike, b: TensorLike): Tensor =>
  withRightSides(a, b, (matrix, sides) => solvedBy(checkSquare(matrix), sides, false)),
);

/** The inverse. It fails at a pivot of zero. `solve` is quicker and more exact than a product with this. */
export const inv = op('inv', (a: TensorLike): Tensor => {
  const matrix = checkSquare(asMatrices(a));
  return solve(matrix, identityFor(matrix));
});
