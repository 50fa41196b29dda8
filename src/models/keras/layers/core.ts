// Keras's dense layers, embeddings, dropouts and changes of shape.

import { checkRank } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { einsum } from '../../../ops/einsum.js';
import { randomNormal, randomUniform } from '../../../ops/random.js';
import { isInteger } from '../../../protocol/dtype.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import { activationOf } from './activations.js';
import {
  channelsLast,
  define,
  inEachRank,
  isChannelsFirst,
  keepingMask,
  NO_TEXT,
  stateless,
  unset,
  type Definition,
  type Definitions,
  type Parts,
} from './definition.js';
import { withMask } from './masks.js';

export const KERNEL = { activation: 'linear', use_bias: true };

/** Takes the bias, so it is called after the kernels have been. */
export function biasAndActivation(
  { use_bias, activation }: typeof KERNEL,
  parts: Parts,
): (x: Tensor) => Tensor {
  const [bias, activate] = [
    use_bias ? parts.weight('bias') : undefined,
    activationOf(activation, parts.dialect),
  ];
  return (x) => activate(bias ? x.add(bias) : x);
}

const inTraining = <Own extends object>(
  defaults: Own,
  disturb: (x: Tensor, config: Own) => Tensor,
): Definition =>
  keepingMask(stateless(defaults, (x, config, { training }) => (training ? disturb(x, config) : x)));

const DROPOUT = { rate: 0, noise_shape: unset<(number | null)[]>() };

const noiseShapeOf = ({ shape }: Tensor, { noise_shape }: typeof DROPOUT): Shape =>
  noise_shape?.map((size, axis) => size ?? shape[axis]) ?? shape;

/** What `selu` tends to far below zero. */
const SELU_FLOOR = -1.6732632423543772 * 1.0507009873554805;

function alphaDropout(x: Tensor, config: typeof DROPOUT): Tensor {
  const { rate } = config;
  const scale = ((1 - rate) * (1 + rate * SELU_FLOOR ** 2)) ** -0.5;
  return x
    .where(randomUniform(noiseShapeOf(x, config)).greaterEqual(rate), SELU_FLOOR)
    .sub(SELU_FLOOR * rate)
    .mul(scale);
}

const normalLike = ({ shape, dtype }: Tensor, mean: number, deviation: number): Tensor =>
  randomNormal(shape, mean, deviation, dtype as 'float32');

const FORMAT = { data_format: 'channels_last' };

export const coreLayers: Definitions = {
  Dense: keepingMask(
    define({ ...KERNEL, units: 0 }, (config, parts) => {
      const [kernel, finish] = [parts.weight('kernel'), biasAndActivation(config, parts)];
      return (x) => finish(x.matMul(kernel));
    }),
  ),
  EinsumDense: define(
    { equation: '', output_shape: unset<unknown>(), activation: 'linear', bias_axes: NO_TEXT },
    ({ equation, bias_axes, activation }, parts) => {
      const [kernel, bias, activate] = [
        parts.weight('kernel'),
        bias_axes ? parts.weight('bias') : undefined,
        activationOf(activation, parts.dialect),
      ];
      return (x) => activate(einsum(equation, x, kernel).add(bias ?? 0));
    },
  ),
  Embedding: define(
    { input_dim: 0, output_dim: 0, input_length: unset<unknown>(), mask_zero: false },
    ({ mask_zero }, parts) => {
      const embeddings = parts.weight('embeddings');
      return (x) =>
        withMask(
          embeddings.gather(isInteger(x.dtype) ? x : x.toInt()),
          mask_zero ? x.notEqual(0) : undefined,
        );
    },
  ),
  Masking: stateless({ mask_value: 0 }, (x, { mask_value }) => {
    const mask = x.notEqual(mask_value).any(-1);
    return withMask(x.where(mask.expandDims(-1), 0), mask);
  }),
  Identity: keepingMask(stateless({}, (x) => x)),
  ActivityRegularization: keepingMask(stateless({ l1: 0, l2: 0 }, (x) => x)),

  Dropout: inTraining(DROPOUT, (x, config) => x.dropout(config.rate, noiseShapeOf(x, config))),
  ...inEachRank('SpatialDropout#D', () =>
    inTraining({ ...DROPOUT, ...FORMAT }, (x, config) =>
      channelsLast(x, config, (y) =>
        y.dropout(
          config.rate,
          y.shape.map((size, axis) => (axis === 0 || axis === y.rank - 1 ? size : 1)),
        ),
      ),
    ),
  ),
  AlphaDropout: inTraining(DROPOUT, alphaDropout),
  GaussianDropout: inTraining({ rate: 0 }, (x, { rate }) =>
    x.mul(normalLike(x, 1, Math.sqrt(rate / (1 - rate)))),
  ),
  GaussianNoise: inTraining({ stddev: 0 }, (x, { stddev }) => x.add(normalLike(x, 0, stddev))),

  Flatten: stateless(FORMAT, (x, { data_format }) =>
    (isChannelsFirst(data_format) && x.rank > 1 ? x.moveAxis(1, -1) : x).reshape([
      x.shape[0],
      sizeOf(x.shape.slice(1)),
    ]),
  ),
  Reshape: stateless({ target_shape: [] as (number | null)[] }, (x, { target_shape }) =>
    x.reshape([x.shape[0], ...target_shape.map((size) => size ?? -1)]),
  ),
  Permute: stateless({ dims: [] as number[] }, (x, { dims }) => x.transpose([0, ...dims])),
  RepeatVector: stateless({ n: 1 }, (x, { n }) => checkRank('the input', x, 2).expandDims(1).tile([1, n, 1])),
};
