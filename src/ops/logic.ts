// Comparisons and boolean algebra. All of them broadcast and give bool.

import { binary, unary, type BinaryOp } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asCondition, asInexact, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';

/** `a === b`. NaN equals nothing. */
export const equal = binary('Equal', { least: 'bool' });

/** `a !== b`. */
export const notEqual = op('notEqual', (a: TensorLike, b: TensorLike): Tensor => logicalNot(equal(a, b)));

/** `a < b`. */
export const less = binary('Less', { least: 'bool' });

/** `a <= b`. */
export const lessEqual = binary('LessEqual', { least: 'bool' });

/** `a > b`. */
export const greater = op('greater', (a: TensorLike, b: TensorLike): Tensor => less(b, a));

/** `a >= b`. */
export const greaterEqual = op('greaterEqual', (a: TensorLike, b: TensorLike): Tensor => lessEqual(b, a));

function connective(name: 'And' | 'Or'): BinaryOp {
  const run = primitive(`Logical${name}`, null);
  return op(`logical${name}`, (a: TensorLike, b: TensorLike) => run([asCondition(a), asCondition(b)]));
}

/** `a && b`. */
export const logicalAnd = connective('And');

/** `a || b`. */
export const logicalOr = connective('Or');

/** Whether exactly one of `a` and `b` is true. */
export const logicalXor = op('logicalXor', (a: TensorLike, b: TensorLike): Tensor =>
  notEqual(asCondition(a), asCondition(b)),
);

const LogicalNot = primitive('LogicalNot', null);

/** `!x`. */
export const logicalNot = op('logicalNot', (x: TensorLike): Tensor => LogicalNot([asCondition(x)]));

/** Whether each value is NaN. */
export const isNaN = unary('IsNaN', {});

/** Whether each value is Infinity or -Infinity. */
export const isInf = unary('IsInf', {});

/** Whether each value is neither infinite nor NaN. */
export const isFinite = op('isFinite', (x: TensorLike): Tensor => {
  const value = asInexact(x);
  return logicalNot(logicalOr(isNaN(value), isInf(value)));
});
