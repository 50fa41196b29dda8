import { op } from '../core/op.js';
import type { TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf } from '../protocol/arguments.js';
import { INT32_MAX } from '../protocol/dtype.js';
import { keeping } from './triangles.js';

/** Keeps a band of each matrix, `numLower` diagonals below the main one and `numUpper` above. -1 keeps all. */
export const bandPart = op('bandPart', (x: TensorLike, numLower: number, numUpper: number): Tensor => {
  const [lower, upper] = [integerOf('numLower', numLower), integerOf('numUpper', numUpper)].map((count) =>
    count < 0 ? INT32_MAX : count,
  );
  return keeping(x, (above) => above.greaterEqual(-lower).logicalAnd(above.lessEqual(upper)));
});
