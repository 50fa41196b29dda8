// Elementwise ops of two tensors. All of them broadcast.

import { binary } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asFloat, promoted, type TensorLike } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { invalid } from '../protocol/status.js';
import { equal, greater, less, logicalAnd } from './logic.js';
import { log, neg, square } from './math.js';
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

/** `a / b`, in float32. For whole quotients, see `floorDiv`. */
export const div = binary('Div', { saves: 'inputs' }, (dy, [a, b]) => [
  () => div(dy, b),
  () => mul(dy, div(div(neg(a), b), b)),
]);

/** `a / b`, or 0 where `b` is 0. */
export const divNoNan = binary('DivNoNan', { saves: 'inputs' }, (dy, [a, b]) => [
  () => divNoNan(dy, b),
  () => mul(dy, divNoNan(divNoNan(neg(a), b), b)),
]);

/** `a` to the power of `b`. */
export const pow = binary('Pow', { least: 'int32', saves: 'both' }, (dy, [a, b], { y }) => [
  // The slope of a constant is 0 at every base, but 0 * 0 ** -1 is NaN.
  () => mul(dy, mul(b, pow(where(logicalAnd(equal(a, 0), equal(b, 0)), 1, a), sub(b, 1)))),
  () => mul(dy, mul(y, log(where(greater(a, 0), a, 1)))),
]);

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

/** The angle of the point at height `a` and width `b`, from -π to π. */
export const atan2 = binary('Atan2', { saves: 'inputs' }, (dy, [a, b]) => {
  const scaled = div(dy, add(square(a), square(b)));
  return [() => mul(scaled, b), () => mul(scaled, neg(a))];
});

/** `(a - b) ** 2`. */
export const squaredDifference = op('squaredDifference', (a: TensorLike, b: TensorLike): Tensor =>
  square(sub(a, b)),
);

/** `x`, held between `min` and `max`. */
export const clipByValue = op('clipByValue', (x: TensorLike, min: TensorLike, max: TensorLike): Tensor => {
  if (typeof min === 'number' && typeof max === 'number' && !(min <= max)) {
    throw invalid(`the lower bound ${min} must not be above the upper bound ${max}`);
  }
  const [value, least, most] = promoted([x, min, max]);
  return maximum(minimum(value, most), least);
});

/** The gradient of `sqrt`, from its result `y`: `dy / (2 * y)`. */
export const sqrtGrad = op('sqrtGrad', (y: TensorLike, dy: TensorLike): Tensor =>
  div(mul(asFloat(dy), 0.5), y),
);
