// The slope of sigmoid and tanh. Taken from their result, as `1 - y * y`, it would have no digits left where they level off.

import { unary } from '../core/elementwise.js';
import type { Tensor } from '../core/tensor.js';
import { mul } from './arithmetic.js';
import { tanh } from './math.js';

export const sigmoidSlope = unary('SigmoidSlope', { saves: 'both' }, (dy, x, y): Tensor =>
  mul(mul(dy, y), tanh(mul(x, -0.5))),
);
