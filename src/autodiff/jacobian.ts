// Whole matrices of derivatives, and their products with a vector.

import { checking } from '../core/naming-errors.js';
import { asFloat, constant, iota, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { stack } from '../ops/joining.js';
import { equal } from '../ops/logic.js';
import { reshape } from '../ops/shapes.js';
import { checkFunction } from '../protocol/arguments.js';
import { checkLimits, countOfParts, indicesUpTo } from '../protocol/shape.js';
import { jvp } from './forward.js';
import { asSources, callWith, grad, grads } from './grad.js';
import { GradientTape, tensorResult } from './tape.js';

/**
 * Turns `f(x)` into the function that gives the derivative of each element of its result, in the shape
 * `[...result.shape, ...x.shape]`. It takes one backward pass for each of those elements.
 */
export function jacobian(f: (x: Tensor) => Tensor): (x: TensorLike) => Tensor {
  checking('jacobian', () => checkFunction(f));
  return (x) => {
    const tape = new GradientTape({ persistent: true, watchVariables: false });
    try {
      return tidy(() => {
        const [input] = checking('jacobian', () => asSources([x]));
        tape.watch(input);
        const y = tape.record(() => tensorResult('jacobian', callWith('jacobian', f, [input])));
        const shape = [...y.shape, ...input.shape];
        checking('jacobian', () => [checkLimits(shape), countOfParts(y.size)]);
        const rowOf = (element: number): Tensor => {
          const outputGradients = onDevice(y.placement, () =>
            reshape(asFloat(equal(iota(y.size), element)), y.shape),
          );
          return tape.gradient(y, input, { outputGradients, unconnected: 'zero' });
        };
        const rows = indicesUpTo(y.size).map((element) => tidy(() => rowOf(element)));
        return rows.length > 0
          ? reshape(stack(rows), shape)
          : onDevice(input.placement, () => constant({ dtype: input.dtype, shape }, 0));
      });
    } finally {
      tape.dispose();
    }
  };
}

/** Turns `f(x)` into the function that gives its second derivatives, in the shape `[...x.shape, ...x.shape]`. */
export function hessian(f: (x: Tensor) => Tensor): (x: TensorLike) => Tensor {
  checking('hessian', () => checkFunction(f));
  return jacobian(grad(f));
}

/** The Hessian of `f` at `primals` times `tangents`, one tensor for each primal, without forming the Hessian. */
export function hvp(
  f: (...primals: Tensor[]) => Tensor,
  primals: readonly TensorLike[],
  tangents: readonly TensorLike[],
): Tensor[] {
  checking('hvp', () => checkFunction(f));
  return tidy(() => jvp((...xs) => grads(f)(xs), primals, tangents).tangent);
}
