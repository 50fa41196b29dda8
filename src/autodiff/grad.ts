// Gradients as transformations of functions. They nest, and an input that the result ignores gets zeros.

import { checking } from '../core/naming-errors.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { identity } from '../ops/identity.js';
import { checkFunction, checkSynchronous, listOf } from '../protocol/arguments.js';
import { isInexact } from '../protocol/dtype.js';
import { invalid } from '../protocol/status.js';
import { GradientTape, tensorResult } from './tape.js';

/**
 * The tensors to differentiate with respect to. Each gets a new handle, so a tensor that is passed twice, or also
 * closed over, has a separate gradient for each argument. A variable keeps its handle, so `f` may also use it
 * directly.
 */
export function asSources(xs: readonly TensorLike[]): Tensor[] {
  const variables = new Set<Tensor>();
  const tensors = listOf('the inputs', xs).map((x) => asTensor(x));
  // Beside a float, whole numbers are taken to be indices or labels.
  if (tensors.length > 0 && tensors.every(({ dtype }) => !isInexact(dtype)))
    throw invalid(
      `only floats and complex numbers have derivatives, not ${tensors[0].dtype}. Convert the input with toFloat`,
    );
  return tensors.map((tensor) => {
    if (!tensor.handle.variable || variables.has(tensor)) return identity(tensor);
    variables.add(tensor);
    return tensor;
  });
}

/** Passes a variable under a new name, so that a transformation inside `f` can tell its own argument from it. */
export function callWith<T>(name: string, f: (...xs: Tensor[]) => T, sources: readonly Tensor[]): T {
  return checkSynchronous(name, f(...sources.map((x) => (x.handle.variable ? identity(x) : x))));
}

type ValueAndGrads = (
  xs: readonly TensorLike[],
  dy?: TensorLike | null,
) => { value: Tensor; grads: Tensor[] };

function differentiate(name: string, f: (...xs: Tensor[]) => Tensor): ValueAndGrads {
  checking(name, () => checkFunction(f));
  return (xs, dy) =>
    tidy(() => {
      const inputs = checking(name, () => asSources(xs));
      const tape = new GradientTape({ watchVariables: false });
      try {
        tape.watch(inputs);
        const value = tape.record(() => tensorResult(name, callWith(name, f, inputs)));
        const grads = tape.gradient(value, inputs, { outputGradients: dy, unconnected: 'zero' });
        return { value: identity(value), grads };
      } finally {
        tape.dispose();
      }
    });
}

/** Turns `f(...xs)` into a function of `xs` that gives its value and the gradient for each input. */
export function valueAndGrads(f: (...xs: Tensor[]) => Tensor): ValueAndGrads {
  return differentiate('valueAndGrads', f);
}

/** Turns `f(...xs)` into a function of `xs` that gives the gradient for each input. */
export function grads(
  f: (...xs: Tensor[]) => Tensor,
): (xs: readonly TensorLike[], dy?: TensorLike | null) => Tensor[] {
  const run = differentiate('grads', f);
  return (xs, dy) => tidy(() => run(xs, dy).grads);
}

/** Turns `f(x)` into a function that gives its value and its gradient. */
export function valueAndGrad(
  f: (x: Tensor) => Tensor,
): (x: TensorLike, dy?: TensorLike | null) => { value: Tensor; grad: Tensor } {
  const run = differentiate('valueAndGrad', f);
  return (x, dy) => {
    const { value, grads } = run([x], dy);
    return { value, grad: grads[0] };
  };
}

/** Turns `f(x)` into its gradient. A result that is not a scalar counts as its sum, weighted by `dy` if given. */
export function grad(f: (x: Tensor) => Tensor): (x: TensorLike, dy?: TensorLike | null) => Tensor {
  const run = differentiate('grad', f);
  return (x, dy) => tidy(() => run([x], dy).grads[0]);
}
