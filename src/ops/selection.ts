// Choosing elements by a condition.

import { op } from '../core/op.js';
import { asCondition, promoted, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';

const Where = primitive('Where', {
  kind: 'linear',
  gradient: (dy, [condition]) => [
    null,
    (): Tensor => where(condition, dy, 0),
    (): Tensor => where(condition, 0, dy),
  ],
});

/** Takes `a` where the condition holds and `b` elsewhere. All three broadcast. */
export const where = op('where', (condition: TensorLike, a: TensorLike, b: TensorLike): Tensor =>
  Where([asCondition(condition), ...promoted([a, b])]),
);
