// Whole matrices of derivatives, and their products with a vector.

import { jvp } from '../autodiff/forward.js';
import { asSources, callWith, grad, grads } from '../autodiff/grad.js';
import { GradientTape, tensorResult } from '../autodiff/tape.js';
import { checking } from '../core/naming-errors.js';
import { asFloat, iota, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { concat } from '../ops/joining.js';
import { checkFunction, shapeOf } from '../protocol/arguments.js';
import { countOfParts, indicesUpTo } from '../protocol/shape.js';
import { Mapped } from './batching/mapped.js';

/** A chunk of rows computes about this many elements in all, which bounds its memory. */
const ELEMENTS_AT_A_TIME = 2 ** 24;

/** Stacks what `rowFor` gives for each tensor like `basis` that is 1 in one place and 0 elsewhere. */
function overBasis(name: string, basis: Tensor, rowFor: (unit: Tensor) => Tensor): Tensor {
  const { size, shape, placement } = basis;
  const places = (start: number, count: number): Tensor[] => [
    onDevice(placement, () => iota(count).add(start)),
  ];
  const unitAt = (place: Tensor): Tensor => asFloat(iota(size).equal(place)).reshape(shape);
  const ofPlace = ([place]: Tensor[]): Tensor[] => [rowFor(onDevice(placement, () => unitAt(place)))];
  // All rows are of one function, so they share its random numbers.
  const mapped = new Mapped(name, ofPlace, places(0, size), false);
  try {
    const step = Math.max(Math.floor(ELEMENTS_AT_A_TIME / Math.max(mapped.cost, 1)), 1);
    const count = checking(name, () => countOfParts(Math.ceil(size / step) || 1));
    const chunks = indicesUpTo(count).map((i) =>
      tidy(() => mapped.run(places(i * step, Math.min(step, size - i * step)))[0].batched),
    );
    return concat(chunks);
  } finally {
    mapped.dispose();
  }
}

/**
 * Turns `f(x)` into the function that gives the derivative of each element of its result, in the shape
 * `[...result.shape, ...x.shape]`. It maps a backward pass over those elements.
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
        const shape = checking('jacobian', () => shapeOf([...y.shape, ...input.shape]));
        const rowFor = (unit: Tensor): Tensor =>
          tape.gradient(y, input, { outputGradients: unit, unconnected: 'zero' });
        return overBasis('jacobian', y, rowFor).reshape(shape);
      });
    } finally {
      tape.dispose();
    }
  };
}

/** The same in forward mode, which maps over the elements of `x`. It is the quicker where those are fewer, and takes a `whileLoop`. */
export function jacfwd(f: (x: Tensor) => Tensor): (x: TensorLike) => Tensor {
  checking('jacfwd', () => checkFunction(f));
  return (x) =>
    tidy(() => {
      const [input] = checking('jacfwd', () => asSources([x]));
      const columnFor = (unit: Tensor): Tensor =>
        jvp((each) => tensorResult('jacfwd', f(each)), [input], [unit]).tangent;
      const columns = overBasis('jacfwd', input, columnFor);
      return checking('jacfwd', () =>
        columns.moveAxis(0, -1).reshape([...columns.shape.slice(1), ...input.shape]),
      );
    });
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
