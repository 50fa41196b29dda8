// Pooling over images and volumes with their channels last. Padding never counts as a value.

import { dispatch } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asFloat, checkRank, roundedOnce, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { oneOf } from '../protocol/arguments.js';
import type { Window } from '../protocol/primitives/kernels.js';
import { gather } from './gather.js';
import { flatten, reshape } from './shapes.js';
import { largestOfTaps, meanOfTaps } from './window-taps.js';
import {
  isChannelsFirst,
  lineAcross,
  linesOf,
  windowOf,
  withBatch,
  withChannelsLast,
  type Extent,
  type Padding,
  type Rounding,
  type Sliding,
} from './windows.js';

type Pool = (inputs: readonly Tensor[], window: Window) => Tensor;

const MaxPool: Pool = primitive('MaxPool', {
  composite: largestOfTaps,
  gradient: (dy, _, { attrs, outputs: [, winners] }) => [MaxPoolGrad([dy, winners], attrs)],
});

const MaxPoolGrad: Pool = primitive('MaxPoolGrad', {
  kind: 'linear',
  gradient: (dx, [, winners]) => [gather(flatten(dx), winners)],
});

const AvgPool: Pool = primitive('AvgPool', {
  composite: meanOfTaps,
  kind: 'linear',
  gradient: (dy, _, { attrs }) => [AvgPoolGrad([dy], attrs)],
});

const AvgPoolGrad: Pool = primitive('AvgPoolGrad', {
  kind: 'linear',
  gradient: (dx, _, { attrs }) => [AvgPool([dx], attrs)],
});

const overImages = (run: Pool, x: TensorLike, sliding: Sliding): Tensor =>
  withBatch(asFloat(x), 4, (images) => run([images], windowOf(linesOf(images.shape.slice(1, 3), sliding))));

/** The largest value of each window. In a tie, the gradient goes to the first. */
export const maxPool = op(
  'maxPool',
  (x: TensorLike, filterSize: Extent, strides: Extent, pad: Padding, dimRoundingMode?: Rounding): Tensor =>
    overImages(MaxPool, x, { size: filterSize, strides, pad, rounding: dimRoundingMode }),
);

/** `maxPool`, and the index `(y * width + x) * channels + c` of each largest value, which may count from the start of the batch. */
export const maxPoolWithArgmax = op(
  'maxPoolWithArgmax',
  (
    x: TensorLike,
    filterSize: Extent,
    strides: Extent,
    pad: Padding,
    includeBatchInIndex?: boolean,
  ): { result: Tensor; indexes: Tensor } => {
    const images = checkRank('x', asFloat(x), 4);
    const window = windowOf(linesOf(images.shape.slice(1, 3), { size: filterSize, strides, pad }));
    const [, winners] = dispatch('MaxPool', [images.stopGradient().toFloat()], window);
    return {
      result: MaxPool([images], window),
      indexes: includeBatchInIndex ? winners : winners.mod(images.size / images.shape[0] || 1),
    };
  },
);

/** The mean of each window. */
export const avgPool = op(
  'avgPool',
  (x: TensorLike, filterSize: Extent, strides: Extent, pad: Padding, dimRoundingMode?: Rounding): Tensor =>
    overImages(AvgPool, x, { size: filterSize, strides, pad, rounding: dimRoundingMode }),
);

/** Either kind of pooling, with dilated windows. */
export const pool = op(
  'pool',
  (
    x: TensorLike,
    windowShape: Extent,
    poolingType: 'avg' | 'max',
    pad: Padding,
    dilations: Extent = 1,
    strides: Extent = 1,
    dimRoundingMode?: Rounding,
  ): Tensor => {
    const run = oneOf('poolingType', poolingType, ['avg', 'max']) === 'max' ? MaxPool : AvgPool;
    return overImages(run, x, { size: windowShape, strides, pad, dilations, rounding: dimRoundingMode });
  },
);

type VolumePooling = (
  x: TensorLike,
  filterSize: Extent,
  strides: Extent,
  pad: Padding,
  dimRoundingMode?: Rounding | null,
  dataFormat?: 'NDHWC' | 'NCDHW' | null,
) => Tensor;

/** A box is pooled layer by layer, and then across its layers. */
function overVolumes(name: string, run: Pool): VolumePooling {
  return op(
    name,
    (
      x: TensorLike,
      size: Extent,
      strides: Extent,
      pad: Padding,
      rounding?: Rounding,
      format: string = 'NDHWC',
    ) => {
      const sliding = { size, strides, pad, rounding, channelsFirst: isChannelsFirst(format, 'DHW') };
      const inTwoSteps = (volumes: Tensor): Tensor => {
        const [batch, depth, height, width, channels] = volumes.shape;
        const [deep, down, across] = linesOf([depth, height, width], sliding);
        const layers = run(
          [reshape(volumes, [batch * depth, height, width, channels])],
          windowOf([down, across]),
        );
        const area = down.output * across.output;
        const pooled = run(
          [reshape(layers, [batch, depth, area, channels])],
          windowOf([deep, lineAcross(area)]),
        );
        return reshape(pooled, [batch, deep.output, down.output, across.output, channels]);
      };
      return roundedOnce([asFloat(x)], (value) => withChannelsLast(value, format, inTwoSteps, 'DHW'));
    },
  );
}

/** The largest value of each box. */
export const maxPool3d = overVolumes('maxPool3d', MaxPool);

/** The mean of each box. */
export const avgPool3d = overVolumes('avgPool3d', AvgPool);
