// A quantised model passes integers from op to op, and integers have no gradients. So each such tensor has a shadow: the
// same values as floats, whose gradient goes straight through the rounding. Later ops compute with the shadow, and the
// integers are then dropped as dead code.

import { withRules } from '../../../autodiff/custom-grad.js';
import type { Handle } from '../../../core/handle.js';
import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';

const shadows = new WeakMap<Handle, Tensor>();

export const shadowOf = (x: Tensor): Tensor | undefined => shadows.get(x.handle);

export function withShadow(integers: Tensor, floats: Tensor): Tensor {
  shadows.set(integers.handle, floats);
  return integers;
}

export const asFloats = (x: Tensor): Tensor => shadowOf(x) ?? asTensor(x, 'float32');

export const roundedStraightThrough = (x: Tensor): Tensor =>
  withRules('round', [x], [x.round()], { saves: 'nothing', gradient: (dy) => [dy] })[0];
