import { op } from '../core/op.js';
import { checkRank, type TensorLike } from '../core/operands.js';
import type { Forward } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { concat, stack } from '../ops/joining.js';
import { invalid, show } from '../protocol/status.js';
import { qrOf } from './blocked.js';
import {
  asMatrices,
  columnsOf,
  cutAt,
  inFullPrecision,
  rowsOf,
  transposed,
  withGradient,
  zerosBeside,
} from './matrices.js';
import { triangularSolve } from './solving.js';

function gradientOf(dQ: Tensor, { outputs: [whole, r], dys: [, dR] }: Forward<unknown>): Tensor {
  const [[q, others], [own, dOthers]] = [whole, dQ].map((x) => cutAt(x, rowsOf(r), -1));
  // Columns beyond the matrix's own are not unique, and are taken to turn as little as they can.
  const dq = others.size > 0 ? own.sub(others.matMul(dOthers.matMul(q, true))) : own;
  const mixed = dq
    .matMul(q, true)
    .neg()
    .add(dR ? r.matMul(dR, false, true) : 0);
  const inner = dq.add(q.matMul(mixed.tril().add(transposed(mixed.tril(-1)))));
  return transposed(triangularSolve(r, transposed(inner), { lower: false }));
}

/** For a matrix that is not wide. Q has `count` columns, and R is square. */
const factored = (x: Tensor, count: number): Tensor[] =>
  withGradient(
    [x],
    () => qrOf(transposed(x), count).map(transposed),
    (dQ, _, forward) => [gradientOf(dQ, forward)],
  );

/** `[q, r]`, with orthonormal columns in `q` and an upper triangular `r`. With `fullMatrices`, `q` is square. */
export const qr = op(
  'qr',
  (x: TensorLike, fullMatrices?: boolean): [Tensor, Tensor] =>
    inFullPrecision(asMatrices(x), (matrix) => {
      const [rows, columns] = [rowsOf(matrix), columnsOf(matrix)];
      if (rows < columns) {
        const [square, rest] = cutAt(matrix, rows, -1);
        const [q, r] = factored(square, rows);
        return [q, concat([r, q.matMul(rest, true)], -1)];
      }
      const [q, r] = factored(matrix, fullMatrices ? rows : columns);
      return [q, fullMatrices ? concat([r, zerosBeside(r, rows - columns, columns)], -2) : r];
    }) as [Tensor, Tensor],
);

/** Makes vectors orthonormal, each by taking out its parts along those before. It takes the rows of a matrix, or a list. */
export const gramSchmidt = op('gramSchmidt', (xs: TensorLike | readonly Tensor[]): Tensor | Tensor[] => {
  const isList = Array.isArray(xs) && xs[0] instanceof Tensor;
  const rows = checkRank('the vectors', asMatrices(isList ? stack(xs) : (xs as TensorLike)), 2);
  if (rowsOf(rows) > columnsOf(rows))
    throw invalid(`shape ${show(rows.shape)} has more vectors than they have dimensions`);
  const [q, r] = qr(transposed(rows));
  const result = transposed(q.neg().where(r.diagonal().less(0), q));
  return isList ? result.unstack() : result;
}) as { (xs: readonly Tensor[]): Tensor[]; (xs: TensorLike): Tensor };
