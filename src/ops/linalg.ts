// The `linalg` namespace.

import { op } from '../core/op.js';
import { asTensor, checkRank, constant, iota, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf } from '../protocol/arguments.js';
import { sub } from './arithmetic.js';
import { greaterEqual, lessEqual, logicalAnd } from './logic.js';
import { where } from './selection.js';
import { expandDims } from './shapes.js';

/** Keeps a band of each matrix, `numLower` diagonals below the main one and `numUpper` above. -1 keeps all. */
export const bandPart = op('bandPart', (x: TensorLike, numLower: number, numUpper: number): Tensor => {
  const matrices = checkRank('x', asTensor(x), 2, Infinity);
  const [rows, columns] = matrices.shape.slice(-2);
  const above = sub(iota(columns), expandDims(iota(rows), 1));
  const isInBand = logicalAnd(
    greaterEqual(above, integerOf('numLower', numLower) < 0 ? -rows : -numLower),
    lessEqual(above, integerOf('numUpper', numUpper) < 0 ? columns : numUpper),
  );
  return where(isInBand, matrices, constant(matrices, 0));
});
