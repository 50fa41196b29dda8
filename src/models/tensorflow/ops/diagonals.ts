// TensorFlow's ops that read, write or keep the diagonals of matrices.

import { checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { bandPart } from '../../../linalg/index.js';
import * as ops from '../../../ops/chainable.js';
import { where } from '../../../ops/selection.js';
import { notSupported } from '../../foreign-op.js';
import { numberOf, numbersOf } from '../../shapes/known.js';
import { define, type TfOp, type TfOps } from './definition.js';

const isDiagonal = (rows: number, columns: number, above: number): Tensor =>
  ops.equal(ops.add(ops.expandDims(iota(rows), 1), above), iota(columns));

function oneDiagonal(k: Tensor | undefined): number {
  const [low, high = low] = k ? numbersOf('k', k) : [0];
  if (low !== high) throw notSupported('a band of several diagonals');
  return low;
}

/** Spreads each row of `values` so that it lies along that diagonal of a matrix. */
function alongDiagonal(values: Tensor, rows: number, columns: number, above: number): Tensor {
  const places = ops.add(ops.expandDims(iota(rows), 1), Math.min(above, 0));
  const spread = ops.gather(values, ops.clipByValue(places, 0, Math.max(values.shape.at(-1)! - 1, 0)), -1);
  return ops.broadcastTo(spread, [...values.shape.slice(0, -1), rows, columns]);
}

const matrixDiag = define([1, 5], ([values, k, givenRows, givenColumns, rest]) => {
  const [above, length] = [oneDiagonal(k), checkRank('the diagonal', values, 1, Infinity).shape.at(-1)!];
  const given = [givenRows, givenColumns].map((size) => (size ? numberOf('the size', size) : -1));
  const least = [length + Math.max(-above, 0), length + Math.max(above, 0)];
  const [rows, columns] = given.map((size, i) =>
    size >= 0 ? size : given[1 - i] >= 0 ? least[i] : Math.max(...least),
  );
  const others = rest ?? constant({ dtype: values.dtype, shape: [] }, 0);
  return where(isDiagonal(rows, columns, above), alongDiagonal(values, rows, columns, above), others);
});

const matrixDiagPart = define([1, 3], ([x, k]) => {
  const [above, [rows, columns]] = [oneDiagonal(k), checkRank('x', x, 2, Infinity).shape.slice(-2)];
  const length = Math.min(rows + Math.min(above, 0), columns - Math.max(above, 0));
  const places = ops.add(
    ops.mul(iota(Math.max(length, 0)), columns + 1),
    above < 0 ? -above * columns : above,
  );
  return ops.gather(ops.reshape(x, [...x.shape.slice(0, -2), rows * columns]), places, -1);
});

const matrixSetDiag = define([2, 3], ([x, values, k]) => {
  const [above, [rows, columns]] = [oneDiagonal(k), checkRank('x', x, 2, Infinity).shape.slice(-2)];
  return where(isDiagonal(rows, columns, above), alongDiagonal(values, rows, columns, above), x);
});

const withVersions = (name: string, op: TfOp): TfOps => ({
  [name]: op,
  [`${name}V2`]: op,
  [`${name}V3`]: op,
});

export const diagonalOps: TfOps = {
  Diag: define(1, ([x]) => ops.diag(x)),
  MatrixBandPart: define(3, ([x, lower, upper]) => {
    const [below, above] = [lower, upper].map((count) =>
      Math.max(numberOf('the width of a band', count), -1),
    );
    return bandPart(x, below, above);
  }),
  ...withVersions('MatrixDiag', matrixDiag),
  ...withVersions('MatrixDiagPart', matrixDiagPart),
  ...withVersions('MatrixSetDiag', matrixSetDiag),
};
