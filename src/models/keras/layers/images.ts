// Keras's convolutions, pools, margins and resizing, in one to three dimensions.

import { pullBack } from '../../../autodiff/tape.js';
import { asTensor, checkRank, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { resizeBilinear, resizeNearestNeighbor } from '../../../ops/image.js';
import { oneOf, repeated } from '../../../protocol/arguments.js';
import { isFloat } from '../../../protocol/dtype.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { activationOf } from './activations.js';
import { biasAndActivation, KERNEL } from './core.js';
import {
  channelsLast,
  define,
  inEachRank,
  isChannelsFirst,
  stateless,
  unset,
  type Definition,
  type Definitions,
  type Parts,
} from './definition.js';
import { maskOf } from './masks.js';

type Extent = number | readonly number[];

const FORMAT = { data_format: 'channels_last' };

export const WINDOW = {
  ...FORMAT,
  filters: 0,
  kernel_size: 1 as Extent,
  strides: 1 as Extent,
  dilation_rate: 1 as Extent,
  padding: 'valid',
  rank: 0,
};

type Window = Pick<typeof WINDOW, 'strides' | 'dilation_rate' | 'padding'>;

/** The channels are last. The kernel's shape tells the groups. */
export function convolve(x: Tensor, kernel: Tensor, { strides, dilation_rate, padding }: Window): Tensor {
  const axes = checkRank('the input', x, kernel.rank).rank - 2;
  const [steps, gaps] = [
    repeated('strides', strides, axes, 1),
    repeated('dilation_rate', dilation_rate, axes, 1),
  ];
  const margins =
    padding === 'causal'
      ? [
          [0, 0],
          [gaps[0] * (kernel.shape[0] - 1), 0],
          [0, 0],
        ]
      : (padding as 'same');
  if (axes === 1) return x.conv1d(kernel, steps[0], margins, 'NWC', gaps[0]);
  return axes === 2
    ? x.conv2d(kernel, steps, margins, 'NHWC', gaps)
    : x.conv3d(kernel, steps, margins, 'NDHWC', gaps);
}

/** A depthwise kernel is that of one group for each channel. */
const asGroups = (kernel: Tensor): Tensor => kernel.reshape([...kernel.shape.slice(0, -2), 1, -1]);

const CONVOLUTION = { ...WINDOW, ...KERNEL, groups: 1, depth_multiplier: 1, output_padding: unset<Extent>() };

type ConvolutionConfig = typeof CONVOLUTION;

/** `make` takes the kernels, and gives the function without the bias. */
const convolution =
  (make: (config: ConvolutionConfig, parts: Parts) => (x: Tensor) => Tensor) => (): Definition =>
    define(CONVOLUTION, (config, parts) => {
      const [filter, finish] = [
        make(config, parts),
        biasAndActivation({ ...config, activation: 'linear' }, parts),
      ];
      const activate = activationOf(config.activation, parts.dialect);
      return (x) => activate(channelsLast(x, config, (images) => finish(filter(images))));
    });

/** It is the gradient of a convolution with respect to its input. */
function spread(x: Tensor, kernel: Tensor, config: ConvolutionConfig): Tensor {
  const axes = checkRank('the input', x, kernel.rank).rank - 2;
  const [steps, gaps] = [
    repeated('strides', config.strides, axes, 1),
    repeated('dilation_rate', config.dilation_rate, axes, 1),
  ];
  const extras =
    config.output_padding === undefined
      ? undefined
      : repeated('output_padding', config.output_padding, axes, 0);
  const sizes = steps.map((step, i) => {
    const reach = (kernel.shape[i] - 1) * gaps[i] + 1;
    const last =
      config.padding === 'same'
        ? extras
          ? (reach % 2) + extras[i]
          : step
        : extras
          ? reach + extras[i]
          : Math.max(reach, step);
    return (x.shape[i + 1] - 1) * step + last;
  });
  const values = isFloat(x.dtype) ? x : asTensor(x, kernel.dtype);
  const zeros = constant({ dtype: values.dtype, shape: [x.shape[0], ...sizes, kernel.shape[axes]] }, 0);
  return pullBack(([images]) => [convolve(images, kernel, config)], [zeros], [values])[0]!;
}

const pool =
  (kind: 'maxPool' | 'avgPool') =>
  (axes: number): Definition =>
    stateless(
      { ...FORMAT, pool_size: 2 as Extent, strides: unset<Extent>(), padding: 'valid' },
      (x, config) => {
        const [size, steps] = [config.pool_size, config.strides ?? config.pool_size].map((each) =>
          repeated('a size of the pool', each, axes, 1),
        );
        const padding = config.padding as 'same';
        return channelsLast(checkRank('the input', x, axes + 2), config, (images) => {
          if (axes > 1) return images[axes === 2 ? kind : (`${kind}3d` as const)](size, steps, padding);
          const rows = images.expandDims(1);
          return rows[kind]([1, ...size], [1, ...steps], padding).squeeze(1);
        });
      },
    );

const globalPool =
  (kind: 'max' | 'mean') =>
  (axes: number): Definition =>
    stateless({ ...FORMAT, keepdims: false }, (x, { data_format, keepdims }, { kwargs }) => {
      const isFirst = isChannelsFirst(data_format);
      const along = indicesUpTo(axes).map((axis) => axis + (isFirst ? 2 : 1));
      const mask =
        kind === 'mean' &&
        axes === 1 &&
        ((kwargs.mask as Tensor | undefined) ?? maskOf(x))?.expandDims(isFirst ? 1 : 2);
      return mask
        ? x.where(mask, 0).sum(along, keepdims).div(mask.sum(along, keepdims))
        : checkRank('the input', x, axes + 2)[kind](along, keepdims);
    });

/** It is one number for all sides, a pair for a single axis, or a number or a pair for each axis. */
function marginsOf(given: unknown, axes: number): number[][] {
  const each =
    Array.isArray(given) && (axes > 1 || Array.isArray(given[0])) ? given : new Array(axes).fill(given);
  return [[0, 0], ...each.map((pair) => repeated('a margin', pair, 2, 0)), [0, 0]];
}

function cropped(x: Tensor, margins: readonly number[][]): Tensor {
  const sizes = margins.map(([before, after], axis) => x.shape[axis] - before - after);
  if (sizes.some((size) => size < 0))
    throw invalid(`the shape ${show(x.shape)} is too small to be cropped by ${show(margins)}`);
  return x.slice(
    margins.map(([before]) => before),
    sizes,
  );
}

function resized(x: Tensor, size: number[], interpolation: string, isHalfPixel = true): Tensor {
  const resize =
    oneOf('interpolation', interpolation, ['nearest', 'bilinear']) === 'nearest'
      ? resizeNearestNeighbor
      : resizeBilinear;
  return resize(x, size, false, isHalfPixel);
}

const upSampling = (axes: number): Definition =>
  define({ ...FORMAT, size: 2 as Extent, interpolation: 'nearest' }, (config, { dialect }) => (x) => {
    const factors = repeated('size', config.size, axes, 1);
    return channelsLast(x, config, (images) =>
      config.interpolation === 'nearest'
        ? factors.reduce((y, factor, i) => y.repeat(factor, i + 1), images)
        : resized(
            images,
            factors.map((factor, i) => factor * images.shape[i + 1]),
            config.interpolation,
            dialect !== 'TensorFlow.js',
          ),
    );
  });

const centered = (x: Tensor, size: readonly number[]): Tensor =>
  cropped(x, [
    [0, 0],
    ...size.map((length, i) => [
      Math.floor((x.shape[i + 1] - length) / 2),
      Math.ceil((x.shape[i + 1] - length) / 2),
    ]),
    [0, 0],
  ]);

/** The largest middle part that has the proportions of `height` and `width`. */
function inProportion(x: Tensor, height: number, width: number): Tensor {
  const [, rows, columns] = checkRank('the input', x, 4).shape;
  const fitted = (most: number, wanted: number): number => Math.max(Math.min(most, Math.trunc(wanted)), 1);
  return centered(x, [fitted(rows, (columns * height) / width), fitted(columns, (rows * width) / height)]);
}

const SIZE = { ...FORMAT, height: 0, width: 0 };

export const imageLayers: Definitions = {
  ...inEachRank(
    'Conv#D',
    convolution((config, parts) => {
      const kernel = parts.weight('kernel');
      return (x) => convolve(x, kernel, config);
    }),
  ),
  ...inEachRank(
    'Conv#DTranspose',
    convolution((config, parts) => {
      const kernel = parts.weight('kernel');
      return (x) => spread(x, kernel, config);
    }),
  ),
  ...inEachRank(
    'DepthwiseConv#D',
    convolution((config, parts) => {
      const kernel = parts.weight('depthwise_kernel', 'kernel');
      return (x) => convolve(x, asGroups(kernel), config);
    }),
    2,
  ),
  ...inEachRank(
    'SeparableConv#D',
    convolution((config, parts) => {
      const [depthwise, pointwise] = [parts.weight('depthwise_kernel'), parts.weight('pointwise_kernel')];
      return (x) => convolve(convolve(x, asGroups(depthwise), config), pointwise, WINDOW);
    }),
    2,
  ),
  ...inEachRank('MaxPooling#D', pool('maxPool')),
  ...inEachRank('AveragePooling#D', pool('avgPool')),
  ...inEachRank('GlobalMaxPooling#D', globalPool('max')),
  ...inEachRank('GlobalAveragePooling#D', globalPool('mean')),
  ...inEachRank('ZeroPadding#D', (axes) =>
    stateless({ ...FORMAT, padding: 1 }, (x, config) =>
      channelsLast(x, config, (y) => y.pad(marginsOf(config.padding, axes))),
    ),
  ),
  ...inEachRank('Cropping#D', (axes) =>
    stateless({ ...FORMAT, cropping: 0 }, (x, config) =>
      channelsLast(x, config, (y) => cropped(y, marginsOf(config.cropping, axes))),
    ),
  ),
  ...inEachRank('UpSampling#D', upSampling),
  Resizing: stateless(
    { ...SIZE, interpolation: 'bilinear', crop_to_aspect_ratio: false, fill_mode: '', fill_value: 0 },
    (x, config) => {
      const { height, width } = config;
      return channelsLast(x, config, (y) =>
        resized(
          config.crop_to_aspect_ratio ? inProportion(y, height, width) : y,
          [height, width],
          config.interpolation,
        ),
      );
    },
  ),
  CenterCrop: stateless(SIZE, (x, config) => {
    const { height, width } = config;
    return channelsLast(x, config, (y) =>
      y.shape[1] >= height && y.shape[2] >= width
        ? centered(y, [height, width])
        : resized(inProportion(y, height, width), [height, width], 'bilinear'),
    );
  }),
};
