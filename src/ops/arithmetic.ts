// Elementwise arithmetic, from which the gradients of all other ops are built. Ops of two tensors broadcast.

import { binary, unary } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asNumeric, promoted, type TensorLike } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { invalid } from '../protocol/status.js';
import { conj } from './complex.js';
import { greater, less } from './logic.js';
import { where } from './selection.js';

/** `a + b`. */
export const add = binary('Add', { least: 'int32' }, (dy) => [dy, dy]);

/** `a - b`. */
export const sub = binary('Sub', { least: 'int32' }, (dy) => [dy, () => neg(dy)]);

/** `a * b`. */
export const mul = binary('Mul', { least: 'int32', saves: 'others' }, (dy, [a, b]) => [
  () => mul(dy, b),
  () => mul(dy, a),
]);

/** `a / b`. Whole numbers give float32; for whole quotients, see `floorDiv`. */
export const div = binary('Div', { saves: 'inputs' }, (dy, [a, b]) => [
  () => div(dy, b),
  () => mul(dy, div(div(neg(a), b), b)),
]);

/** `a / b`, or 0 where `b` is 0. */
export const divNoNan = binary('DivNoNan', { saves: 'inputs' }, (dy, [a, b]) => [
  () => divNoNan(dy, b),
  () => mul(dy, divNoNan(divNoNan(neg(a), b), b)),
]);

/** `-x`. */
export const neg = unary('Neg', { least: 'int32', saves: 'nothing' }, (dy): Tensor => neg(dy));

/** `x * x`. */
export const square = op('square', (x: TensorLike): Tensor => {
  const value = asNumeric(x);
  return mul(value, value);
});

/** `1 / x`. */
export const reciprocal = op('reciprocal', (x: TensorLike): Tensor => div(1, x));

const toWinner =
  (secondWins: (a: Tensor, b: Tensor) => Tensor): Rules['gradient'] =>
  (dy, [a, b]) => [() => where(secondWins(a, b), 0, dy), () => where(secondWins(a, b), dy, 0)];

/** The larger of `a` and `b`. In a tie, the gradient goes to `a`. */
export const maximum = binary(
  'Maximum',
  { least: 'int32', saves: 'inputs' },
  toWinner((a, b) => less(a, b)),
);

/** The smaller of `a` and `b`. In a tie, the gradient goes to `a`. */
export const minimum = binary(
  'Minimum',
  { least: 'int32', saves: 'inputs' },
  toWinner((a, b) => greater(a, b)),
);

/** `(a - b) ** 2`, or for complex numbers, `|a - b| ** 2`. */
export const squaredDifference = op('squaredDifference', (a: TensorLike, b: TensorLike): Tensor => {
  const difference = sub(a, b);
  return mul(difference, conj(difference));
});

/** `x`, held between `min` and `max`. */
export const clipByValue = op('clipByValue', (x: TensorLike, min: TensorLike, max: TensorLike): Tensor => {
  if (typeof min === 'number' && typeof max === 'number' && !(min <= max)) {
    throw invalid(`the lower bound ${min} must not be above the upper bound ${max}`);
  }
  const [value, least, most] = promoted([x, min, max]);
  return maximum(minimum(value, most), least);
});
