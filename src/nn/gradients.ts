// Pairs the variables that an optimizer is given with their gradients, and with names for its errors.

import { tensorLeaves } from '../autodiff/tape.js';
import { mapLeaves } from '../core/nested.js';
import { checkReal, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { Variable } from '../core/variable.js';
import { arithmeticOf, isInexact, isReal } from '../protocol/dtype.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { convertedFor } from './moving.js';

export interface Pair {
  readonly variable: Variable;
  readonly gradient: Tensor;
  readonly name: string;
}

/** In a record, such as a module's parameters, a variable goes by its key. Elsewhere it goes by its own name, or its place. */
export function namedVariables(variables: unknown): [Variable, string][] {
  const isRecord = Object.getPrototypeOf(variables ?? 0) === Object.prototype;
  const keys = new Map(isRecord ? Object.entries(variables!).map(([key, value]) => [value, key]) : []);
  return tensorLeaves('the variables', variables).map((leaf, i) => {
    if (leaf instanceof Variable) return [leaf, keys.get(leaf) ?? leaf.name ?? `variable ${i}`];
    throw invalid(`only variables can be trained, not a ${leaf.toString()}. Make one with variable()`);
  });
}

export function pairsOf(gradients: unknown, variables: unknown): Pair[] {
  const names = new Map(namedVariables(variables));
  const pairs = new Map<Variable, Pair>();
  if (Array.isArray(variables) && Array.isArray(gradients) && gradients.length !== variables.length) {
    throw invalid(`there are ${gradients.length} gradients for ${variables.length} variables`);
  }
  const addPair = (leaf: unknown, given: unknown): void => {
    const variable = leaf as Variable;
    const name = names.get(variable)!;
    if (given === null || !variable.trainable) return;
    if (given === undefined)
      throw invalid(`${name} has no gradient. Nest them alike, and skip one with null`);
    // A tape gives the whole gradient for each mention of a variable, so their sum could be twice too large.
    if (pairs.has(variable))
      throw invalid(`${name} is listed twice. List it once, and if its gradients are parts of one, add them`);
    const { dtype, device } = variable.handle;
    if (!isInexact(dtype)) throw invalid(`${name} is ${dtype}, which cannot be trained`);
    if (given instanceof Tensor && isReal(dtype)) checkReal(given);
    const gradient = onDevice(device, () => convertedFor(device, given as TensorLike, arithmeticOf(dtype)));
    if (!sameShape(gradient.shape, variable.shape))
      throw invalid(
        `${name} has shape ${show(variable.shape)}, but its gradient has ${show(gradient.shape)}`,
      );
    pairs.set(variable, { variable, gradient, name });
  };
  mapLeaves(variables, addPair, gradients);
  return [...pairs.values()];
}
