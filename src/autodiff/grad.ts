// Gradients as transformations of functions. They nest, and an input that the result ignores gets zeros.

import { checking } from '../core/naming-errors.js';
import { isContainer, mapLeaves, tensorsIn } from '../core/nested.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { identity } from '../ops/identity.js';
import { checkFunction, checkSynchronous, listOf, optionsOf } from '../protocol/arguments.js';
import { isInexact } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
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

/** A tensor, or arrays, objects and Maps that hold tensors. An array of plain numbers is one tensor. */
export type Differentiable =
  TensorLike | { readonly [key: string]: unknown } | readonly unknown[] | ReadonlyMap<unknown, unknown>;

/** What may be passed for a parameter of type `X`. */
export type Given<X> = Tensor extends X ? TensorLike : X;

/** The gradient for a parameter of type `X`. */
export type GradientOf<X> = Tensor extends X ? Tensor : X;

export interface GradOptions {
  /** The function returns `[value, aux]`. Only the value is differentiated, and `aux` is passed on. */
  readonly hasAux?: boolean;
}

type WithAux = GradOptions & { readonly hasAux: true };

type Seed = TensorLike | null;

/** The tensors in nested arguments, and the function that nests others in the same way. */
export function flattened(
  xs: readonly unknown[],
): [leaves: TensorLike[], nest: (tensors: readonly Tensor[]) => unknown[]] {
  const isNested = listOf('the inputs', xs).map(
    (x) => !(x instanceof Tensor) && (Array.isArray(x) ? tensorsIn(x).size > 0 : isContainer(x)),
  );
  const map = (replace: (leaf: unknown) => unknown): unknown[] =>
    Array.from(xs, (x, i) =>
      isNested[i] ? mapLeaves(x, (leaf) => (leaf instanceof Tensor ? replace(leaf) : leaf)) : replace(x),
    );
  const leaves: TensorLike[] = [];
  map((leaf) => leaves.push(leaf as TensorLike));
  if (leaves.length === 0 && xs.length > 0) throw invalid(`${show(xs[0])} holds no tensor`);
  return [leaves, (tensors, next = 0) => map(() => tensors[next++])];
}

interface Differentiated {
  value: Tensor;
  grads: unknown[];
  aux?: unknown;
}

function differentiate(
  name: string,
  f: (...xs: never[]) => unknown,
  options?: GradOptions | null,
): (xs: readonly unknown[], dy?: Seed) => Differentiated {
  const { hasAux } = checking(name, () => (checkFunction(f), optionsOf(options, ['hasAux'])));
  return (xs, dy) =>
    tidy(() => {
      const [leaves, nest] = checking(name, () => flattened(xs));
      const inputs = checking(name, () => asSources(leaves));
      const tape = new GradientTape({ watchVariables: false });
      try {
        tape.watch(inputs);
        const result = tape.record(() =>
          callWith(name, (...tensors) => f(...(nest(tensors) as never[])), inputs),
        );
        if (hasAux && !(Array.isArray(result) && result.length === 2))
          throw invalid(`${name}: with hasAux the function must return [value, aux], not ${show(result)}`);
        const [first, aux] = hasAux ? (result as unknown[]) : [result];
        const value = tensorResult(name, first);
        const grads = nest(tape.gradient(value, inputs, { outputGradients: dy, unconnected: 'zero' }));
        return { value: identity(value), grads, ...(hasAux && { aux }) };
      } finally {
        tape.dispose();
      }
    });
}

/** Turns `f(...xs)` into a function of `xs` that gives its value and the gradient for each input. */
export function valueAndGrads<Aux, X extends Differentiable = Tensor>(
  f: (...xs: X[]) => readonly [Tensor, Aux],
  options: WithAux,
): (xs: readonly Given<X>[], dy?: Seed) => { value: Tensor; grads: GradientOf<X>[]; aux: Aux };
export function valueAndGrads<X extends Differentiable = Tensor>(
  f: (...xs: X[]) => Tensor,
): (xs: readonly Given<X>[], dy?: Seed) => { value: Tensor; grads: GradientOf<X>[] };
export function valueAndGrads(f: (...xs: never[]) => unknown, options?: GradOptions): unknown {
  return differentiate('valueAndGrads', f, options);
}

/** Turns `f(...xs)` into a function of `xs` that gives the gradient for each input, or with `hasAux` gives `[grads, aux]`. */
export function grads<Aux, X extends Differentiable = Tensor>(
  f: (...xs: X[]) => readonly [Tensor, Aux],
  options: WithAux,
): (xs: readonly Given<X>[], dy?: Seed) => [GradientOf<X>[], Aux];
export function grads<X extends Differentiable = Tensor>(
  f: (...xs: X[]) => Tensor,
): (xs: readonly Given<X>[], dy?: Seed) => GradientOf<X>[];
export function grads(f: (...xs: never[]) => unknown, options?: GradOptions): unknown {
  const run = differentiate('grads', f, options);
  return (xs: unknown[], dy?: Seed) =>
    tidy(() => {
      const result = run(xs, dy);
      return 'aux' in result ? [result.grads, result.aux] : result.grads;
    });
}

/** Turns `f(x)` into a function that gives its value and its gradient. */
export function valueAndGrad<Aux, X extends Differentiable = Tensor>(
  f: (x: X) => readonly [Tensor, Aux],
  options: WithAux,
): (x: Given<X>, dy?: Seed) => { value: Tensor; grad: GradientOf<X>; aux: Aux };
export function valueAndGrad<X extends Differentiable = Tensor>(
  f: (x: X) => Tensor,
): (x: Given<X>, dy?: Seed) => { value: Tensor; grad: GradientOf<X> };
export function valueAndGrad(f: (x: never) => unknown, options?: GradOptions): unknown {
  const run = differentiate('valueAndGrad', f, options);
  return (x: unknown, dy?: Seed) => {
    const { grads, ...rest } = run([x], dy);
    return { ...rest, grad: grads[0] };
  };
}

/**
 * Turns `f(x)` into its gradient, which is nested as `x` is. A result that is not a scalar counts as its sum, weighted by `dy`
 * if given. With `hasAux` it gives `[grad, aux]`.
 */
export function grad<Aux, X extends Differentiable = Tensor>(
  f: (x: X) => readonly [Tensor, Aux],
  options: WithAux,
): (x: Given<X>, dy?: Seed) => [GradientOf<X>, Aux];
export function grad<X extends Differentiable = Tensor>(
  f: (x: X) => Tensor,
): (x: Given<X>, dy?: Seed) => GradientOf<X>;
export function grad(f: (x: never) => unknown, options?: GradOptions): unknown {
  const run = differentiate('grad', f, options);
  return (x: unknown, dy?: Seed) =>
    tidy(() => {
      const result = run([x], dy);
      return 'aux' in result ? [result.grads[0], result.aux] : result.grads[0];
    });
}
