// ONNX's norms.

import { asTensor, constant, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { axisOf, oneOf, shapeOf } from '../../../protocol/arguments.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { notSupported } from '../../foreign-op.js';
import { define, inFloat32, type Attrs, type OnnxOps } from './definition.js';
import { channelsFirst, channelsLast } from './windows.js';

/** Gives the values of a vector to the channels, which are the second axis. */
const perChannel = (values: Tensor, { rank }: Tensor): Tensor =>
  values.rank > 1 ? values : values.reshape([-1, ...new Array<number>(Math.max(rank - 2, 0)).fill(1)]);

/** A row is all the axes from `axis` on. It gives the result, and each row's mean and inverse deviation. */
export function normalized(
  x: Tensor,
  scale: Tensor,
  offset: Tensor | undefined,
  given: number,
  epsilon: number,
  isCentered: boolean,
): Tensor[] {
  const axis = axisOf(given, x.rank);
  const [row, axes] = [x.shape.slice(axis), indicesUpTo(x.rank).slice(axis)];
  const rows = x.reshape([...x.shape.slice(0, axis), sizeOf(row)]);
  const normalize = (gain: Tensor | number, shift?: Tensor): Tensor =>
    (isCentered ? rows.layerNorm(gain, shift, { epsilon }) : rows.rmsNorm(gain, { epsilon })).reshape(
      x.shape,
    );
  const isSameForAllRows = [scale, offset].every((each) => !each || each.rank <= row.length);
  const y = isSameForAllRows
    ? normalize(scale.broadcastTo(row).flatten(), offset?.broadcastTo(row).flatten())
    : normalize(1)
        .mul(scale)
        .add(offset ?? 0);
  const mean = isCentered ? widened(x).mean(axes, true) : asTensor(0);
  return [y, mean, widened(x).sub(mean).square().mean(axes, true).add(epsilon).rsqrt()];
}

const ROWS = { axis: -1, epsilon: 1e-5, stash_type: 1 };

const rmsNorm = define(
  2,
  ROWS,
  ([x, scale], { axis, epsilon }) => normalized(x, scale, undefined, axis, epsilon, false).toSpliced(1, 1),
  {
    gives: ([, dtype]) => [dtype, 'float32'],
  },
);

const BATCH_NORM = { epsilon: 1e-5, momentum: 0.9, spatial: 1, training_mode: 0, is_test: 1 };

function batchNorm(
  [x, ...vectors]: readonly Tensor[],
  { epsilon, momentum, training_mode, outputs }: Attrs<typeof BATCH_NORM>,
): Tensor[] {
  const [scale, offset, mean, variance] = vectors.map((each) => perChannel(each, x));
  if (!training_mode && outputs > 1) throw notSupported('training before opset 14');
  if (!training_mode) return [x.batchNorm(mean, variance, offset, scale, epsilon)];
  const own = x.moments(indicesUpTo(x.rank).toSpliced(1, 1), true);
  const running = [own.mean, own.variance].map((each, i) =>
    vectors[i + 2].mul(momentum).add(each.flatten().mul(1 - momentum)),
  );
  return [x.batchNorm(own.mean, own.variance, offset, scale, epsilon), ...running];
}

function groupNorm([x, ...vectors]: readonly Tensor[], groups: number, epsilon: number): Tensor {
  // Before opset 21 there is a scale for each group.
  const [scale, offset] = vectors.map((each) => each.repeat(x.shape[1] / each.size));
  return x.moveAxis(1, -1).groupNorm(groups, scale, offset, { epsilon }).moveAxis(-1, 1);
}

export const normalizationOps: OnnxOps = {
  LayerNormalization: define(
    [2, 3],
    ROWS,
    ([x, scale, offset], { axis, epsilon }) => normalized(x, scale, offset, axis, epsilon, true),
    {
      gives: ([dtype]) => [dtype, 'float32', 'float32'],
    },
  ),
  RMSNormalization: rmsNorm,
  // ONNX Runtime puts this op of its own in the default domain.
  SimplifiedLayerNormalization: rmsNorm,
  BatchNormalization: inFloat32(
    define(5, BATCH_NORM, batchNorm, {
      statistics: [3, 4],
      gives: (dtypes) => [dtypes[0], dtypes[3], dtypes[3]],
    }),
  ),
  InstanceNormalization: define(3, { epsilon: 1e-5 }, (inputs, { epsilon }) =>
    groupNorm(inputs, inputs[0].shape[1], epsilon),
  ),
  GroupNormalization: define(
    3,
    { epsilon: 1e-5, num_groups: 0, stash_type: 1 },
    (inputs, { epsilon, num_groups }) => groupNorm(inputs, num_groups, epsilon),
  ),
  MeanVarianceNormalization: inFloat32(
    define(1, { axes: [0, 2, 3] }, ([x], { axes }) => {
      const { mean, variance } = x.moments(axes, true);
      return x.sub(mean).div(variance.sqrt().add(1e-9));
    }),
  ),
  LpNormalization: inFloat32(
    define(1, { axis: -1, p: 2 }, ([x], { axis, p }) =>
      x.divNoNan(x.norm(oneOf('p', p, [1, 2]), axis, true)),
    ),
  ),
  LRN: inFloat32(
    define(1, { alpha: 1e-4, beta: 0.75, bias: 1, size: 0 }, ([x], { alpha, beta, bias, size }) => {
      const images = channelsLast(x);
      const lines = images.square().reshape([-1, 1, x.shape[1], 1]);
      const sums = lines
        .conv2d(constant({ dtype: x.dtype, shape: shapeOf([1, size, 1, 1]) }, 1), 1, 'same')
        .reshape(images.shape);
      return channelsFirst(
        images.mul(
          sums
            .mul(alpha / size)
            .add(bias)
            .pow(-beta),
        ),
      );
    }),
  ),
};
