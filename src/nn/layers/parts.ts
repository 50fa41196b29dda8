// What the layers are made of.

import { checking } from '../../core/naming-errors.js';
import { asFloat, asTensor, checkRank, type TensorLike } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import type { Variable } from '../../core/variable.js';
import { variable } from '../../ops/creation.js';
import { checkFunction, integerOf, oneOf } from '../../protocol/arguments.js';
import { isInexact, type DType } from '../../protocol/dtype.js';
import { sameShape, type Shape } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { glorotUniform, zeros, type Initializer } from '../initializers.js';

const ACTIVATIONS = [
  'relu',
  'relu6',
  'leakyRelu',
  'elu',
  'selu',
  'gelu',
  'silu',
  'sigmoid',
  'tanh',
  'softplus',
  'softmax',
] as const;

/** The name of an op, or a function. */
export type Activation = (typeof ACTIVATIONS)[number] | ((x: Tensor) => Tensor);

export function activationOf(given: Activation | undefined): (x: Tensor) => Tensor {
  if (given === undefined) return (x) => x;
  if (typeof given === 'function') return (x) => given(x);
  const name = oneOf('the activation', given, ACTIVATIONS);
  return (x) => x[name]();
}

export interface KernelOptions {
  readonly activation?: Activation;
  /** The default is true. */
  readonly useBias?: boolean;
  /** The default is `glorotUniform`. */
  readonly kernelInitializer?: Initializer;
  /** The default is `zeros`. */
  readonly biasInitializer?: Initializer;
}

export const KERNEL_OPTIONS = ['activation', 'useBias', 'kernelInitializer', 'biasInitializer'] as const;

export const sizeNamed = (name: string, size: number): number => integerOf(name, size, 1);

export function parameter(name: string, shape: Shape, initializer: Initializer, trainable = true): Variable {
  checking(`the initializer of the ${name}`, () => checkFunction(initializer));
  return tidy(() => {
    const value = asFloat(initializer(shape));
    if (!sameShape(value.shape, shape))
      throw invalid(`the ${name} has shape ${show(shape)}, but its initializer gave ${show(value.shape)}`);
    return variable(value, trainable, name);
  });
}

export function kernelAndBias(
  shape: Shape,
  outputs: number,
  options: KernelOptions,
): [Variable, Variable | undefined] {
  const { useBias = true, kernelInitializer = glorotUniform, biasInitializer = zeros } = options;
  return [
    parameter('kernel', shape, kernelInitializer),
    useBias ? parameter('bias', [outputs], biasInitializer) : undefined,
  ];
}

export const biased = (x: Tensor, bias: Tensor | undefined): Tensor => (bias ? x.add(bias) : x);

/** The input as floats, with so many features on its last axis. Plain values and whole numbers take the layer's `dtype`. */
export function inputOf(x: TensorLike, dtype: DType, features: number, rank?: number): Tensor {
  const floats = x instanceof Tensor && isInexact(x.dtype) ? asFloat(x) : asTensor(x, dtype);
  const input = checkRank('the input', floats, rank ?? 1, rank ?? Infinity);
  if (input.shape.at(-1) === features) return input;
  throw invalid(
    `it takes ${features} features, but the input of shape ${show(input.shape)} has ${input.shape.at(-1)}`,
  );
}
