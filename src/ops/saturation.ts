// sigmoid, tanh and their slope, whose gradients need each other.

import { unary } from '../core/elementwise.js';
import type { Tensor } from '../core/tensor.js';
import { add, mul, neg } from './arithmetic.js';

/** `1 / (1 + exp(-x))`. */
export const sigmoid = unary('Sigmoid', {}, (dy, x): Tensor => mul(dy, sigmoidSlope(x)));

/** The hyperbolic tangent. */
export const tanh = unary('Tanh', {}, (dy, x): Tensor => mul(dy, mul(sigmoidSlope(add(x, x)), 4)));

/** Taken from sigmoid's result, as `y * (1 - y)`, the slope would lose all its digits where the curve levels off. */
export const sigmoidSlope = unary(
  'SigmoidSlope',
  { saves: 'both', composite: ([x]): Tensor => mul(sigmoid(x), sigmoid(neg(x))) },
  (dy, x, y): Tensor => mul(mul(dy, y), tanh(mul(x, -0.5))),
);
