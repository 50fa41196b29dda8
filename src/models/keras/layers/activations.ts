// Keras's activations, by name and as layers.

import { asTensor, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { snakeCase, type Dialect } from '../config.js';
import { define, keepingMask, NO_NUMBER, stateless, unset, type Definitions } from './definition.js';
import { maskOf } from './masks.js';

type Activation = (x: Tensor) => Tensor;

const hardSigmoid: Activation = (x) => x.add(3).relu6().div(6);
const hardSilu: Activation = (x) => x.mul(hardSigmoid(x));

const ACTIVATIONS = new Map<string, Activation>(
  Object.entries({
    linear: (x) => x,
    relu: ops.relu,
    relu6: ops.relu6,
    elu: ops.elu,
    celu: ops.elu,
    selu: ops.selu,
    sigmoid: ops.sigmoid,
    log_sigmoid: ops.logSigmoid,
    tanh: ops.tanh,
    softplus: ops.softplus,
    softmax: ops.softmax,
    log_softmax: ops.logSoftmax,
    exponential: ops.exp,
    silu: ops.silu,
    swish: ops.silu,
    gelu: ops.gelu,
    gelu_new: (x) => x.gelu({ approximate: true }),
    leaky_relu: (x) => x.leakyRelu(0.2),
    softsign: (x) => x.div(x.abs().add(1)),
    mish: (x) => x.mul(x.softplus().tanh()),
    hard_sigmoid: hardSigmoid,
    hard_silu: hardSilu,
    hard_swish: hardSilu,
    hard_tanh: (x) => x.clipByValue(-1, 1),
    hard_shrink: (x) => x.where(x.abs().greater(0.5), 0),
    soft_shrink: (x) => x.sub(x.clipByValue(-0.5, 0.5)),
    tanh_shrink: (x) => x.sub(x.tanh()),
    squareplus: (x) => x.add(x.square().add(4).sqrt()).div(2),
    glu: (x) =>
      ops.mul(...(x.split(2, -1).map((half, i) => (i > 0 ? half.sigmoid() : half)) as [Tensor, Tensor])),
  } satisfies Record<string, Activation>),
);

export const isActivation = (name: unknown): boolean =>
  typeof name === 'string' && ACTIVATIONS.has(snakeCase(name));

export function activationOf(name: string, dialect: Dialect): Activation {
  // Keras 3 changed this slope from 1/5 to 1/6.
  if (snakeCase(name) === 'hard_sigmoid' && dialect !== 'Keras 3')
    return (x) => x.mul(0.2).add(0.5).clipByValue(0, 1);
  return ACTIVATIONS.get(snakeCase(name))!;
}

function relu(
  x: Tensor,
  { max_value, negative_slope, threshold }: { max_value?: number; negative_slope: number; threshold: number },
): Tensor {
  const above = threshold === 0 ? x.relu() : x.where(x.greater(threshold), 0);
  const held = max_value === undefined ? above : above.minimum(max_value);
  return negative_slope === 0 ? held : held.add(x.sub(threshold).minimum(0).mul(negative_slope));
}

/** Several axes are normalised as one. */
export function maskedSoftmax(x: Tensor, axis: number | number[], mask: Tensor | undefined): Tensor {
  const scores = mask ? widened(x).where(mask.toBool(), -1e9) : x;
  const weights =
    typeof axis === 'number' ? scores.softmax(axis) : scores.sub(scores.logSumExp(axis, true)).exp();
  return mask ? asTensor(weights.where(mask.toBool(), 0), x.dtype) : weights;
}

const layers: Definitions = {
  Activation: define({ activation: 'linear' }, ({ activation }, { dialect }) => {
    const activate = activationOf(activation, dialect);
    return (x) => activate(x);
  }),
  ReLU: stateless({ max_value: NO_NUMBER, negative_slope: 0, threshold: 0 }, relu),
  LeakyReLU: stateless({ alpha: 0.3, negative_slope: NO_NUMBER }, (x, { alpha, negative_slope = alpha }) =>
    x.leakyRelu(negative_slope),
  ),
  ELU: stateless({ alpha: 1 }, (x, { alpha }) => x.where(x.greater(0), x.elu().mul(alpha))),
  ThresholdedReLU: stateless({ theta: 1 }, (x, { theta }) => x.where(x.greater(theta), 0)),
  PReLU: define({ shared_axes: unset<number[]>() }, (_, parts) => {
    const alpha = parts.weight('alpha');
    return (x) => x.prelu(alpha);
  }),
  Softmax: stateless({ axis: -1 as number | number[] }, (x, { axis }, { inputs, kwargs }) =>
    maskedSoftmax(x, axis, (kwargs.mask as Tensor | undefined) ?? inputs[1] ?? maskOf(x)),
  ),
};

export const activationLayers: Definitions = Object.fromEntries(
  Object.entries(layers).map(([name, layer]) => [name, keepingMask(layer)]),
);
