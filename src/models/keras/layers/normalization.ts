// Keras's norms, and its layers that prepare numbers.

import { asFloat, asTensor, type TensorLike } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import type { Variable } from '../../../core/variable.js';
import { normalizeBatch } from '../../../nn/layers/normalization.js';
import { isFrozen } from '../../../nn/module.js';
import * as ops from '../../../ops/chainable.js';
import { axesOf, oneOf } from '../../../protocol/arguments.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { notSupported } from '../../foreign-op.js';
import { snakeCase } from '../config.js';
import { define, keepingMask, stateless, unset, type Definitions, type Parts } from './definition.js';
import { maskOf } from './masks.js';

type Axes = number | readonly number[];

const AFFINE = { axis: -1 as Axes, epsilon: 1e-3, center: true, scale: true };

const affineOf = ({ scale, center }: typeof AFFINE, parts: Parts): { gamma?: Variable; beta?: Variable } => ({
  gamma: scale ? parts.weight('gamma') : undefined,
  beta: center ? parts.weight('beta') : undefined,
});

/** Runs `work` with these axes joined into the last one. */
function alongAxes(x: Tensor, given: Axes, work: (rows: Tensor) => Tensor): Tensor {
  const axes = axesOf(given, x.rank).sort((a, b) => a - b);
  const order = [...indicesUpTo(x.rank).filter((axis) => !axes.includes(axis)), ...axes];
  const moved = x.transpose(order);
  const rows = moved.reshape([
    ...moved.shape.slice(0, -axes.length),
    sizeOf(moved.shape.slice(-axes.length)),
  ]);
  return work(rows)
    .reshape(moved.shape)
    .transpose(order.map((_, axis) => order.indexOf(axis)));
}

const batchNorm = define(
  { ...AFFINE, momentum: 0.99, synchronized: false, renorm_momentum: 0, fused: false },
  (config, parts) => {
    const variables = {
      ...affineOf(config, parts),
      movingMean: parts.statistic('moving_mean'),
      movingVariance: parts.statistic('moving_variance'),
    };
    const learned = variables.gamma ?? variables.beta;
    const isFixed = (): boolean => (learned ? isFrozen(learned) : parts.spec.config.trainable === false);
    return (x, { training }) =>
      alongAxes(asFloat(x), config.axis, (rows) =>
        normalizeBatch(rows, variables, config, training && !isFixed()),
      );
  },
);

const STANDARDIZING = {
  axis: unset<Axes>(),
  invert: false,
  mean: unset<TensorLike>(),
  variance: unset<TensorLike>(),
};

const standardizing = define(STANDARDIZING, (config, parts) => {
  const given =
    config.mean === undefined
      ? [parts.statistic('mean'), parts.statistic('variance')]
      : [config.mean, config.variance!];
  return (x) => {
    const axes = axesOf(config.axis ?? [], x.rank);
    const shape = x.shape.map((size, axis) => (axes.includes(axis) ? size : 1));
    const [mean, variance] = given
      .map((each) => asTensor(each))
      .map((each) => (each.size === 1 ? each.reshape([]) : each.reshape(shape)));
    const deviation = variance.sqrt().maximum(1e-7);
    return config.invert ? x.mul(deviation).add(mean) : x.sub(mean).div(deviation);
  };
});

function encoded(ids: Tensor, count: number, mode: string): Tensor {
  const kind = oneOf('output_mode', snakeCase(mode), ['one_hot', 'multi_hot', 'count']);
  const hot = (kind === 'one_hot' && ids.rank > 1 && ids.shape.at(-1) === 1 ? ids.squeeze(-1) : ids)
    .toInt()
    .oneHot(count)
    .toFloat();
  return kind === 'one_hot' ? hot : kind === 'count' ? hot.sum(-2) : hot.max(-2);
}

const layers: Definitions = {
  BatchNormalization: batchNorm,
  LayerNormalization: define(AFFINE, (config, parts) => {
    const { gamma, beta } = affineOf(config, parts);
    return (x) =>
      alongAxes(x, config.axis, (rows) =>
        rows.layerNorm(gamma?.flatten(), beta?.flatten(), { epsilon: config.epsilon }),
      );
  }),
  RMSNormalization: define({ axis: -1 as Axes, epsilon: 1e-6 }, ({ axis, epsilon }, parts) => {
    const scale = parts.weight('scale');
    return (x) => alongAxes(x, axis, (rows) => rows.rmsNorm(scale.flatten(), { epsilon }));
  }),
  GroupNormalization: define({ ...AFFINE, groups: 32 }, (config, parts) => {
    const [{ gamma, beta }, { groups, axis, epsilon }] = [affineOf(config, parts), config];
    return (x) => {
      if (maskOf(x)) throw notSupported('a mask');
      return alongAxes(x, axis, (rows) =>
        rows.groupNorm(groups < 0 ? rows.shape.at(-1)! : groups, gamma, beta, { epsilon }),
      );
    };
  }),
  UnitNormalization: stateless({ axis: -1 as Axes }, (x, { axis }) =>
    x.div(x.euclideanNorm(axis, true).maximum(1e-7)),
  ),
  Normalization: standardizing,
  Rescaling: stateless({ scale: 1 as TensorLike, offset: 0 as TensorLike }, (x, { scale, offset }) =>
    asFloat(x).mul(scale).add(offset),
  ),
};

export const normalizationLayers: Definitions = {
  ...Object.fromEntries(Object.entries(layers).map(([name, layer]) => [name, keepingMask(layer)])),
  CategoryEncoding: stateless({ num_tokens: 0, output_mode: 'multi_hot' }, (x, { num_tokens, output_mode }) =>
    encoded(x, num_tokens, output_mode),
  ),
  Discretization: stateless(
    { bin_boundaries: [] as number[], num_bins: 0, epsilon: 0, output_mode: 'int' },
    (x, { bin_boundaries, output_mode }) => {
      const bins = ops.searchSorted(bin_boundaries, x, 'right');
      return output_mode === 'int' ? bins : encoded(bins, bin_boundaries.length + 1, output_mode);
    },
  ),
};
