// Convolutions. Each also takes a single example without a batch axis.

import { op } from '../core/op.js';
import { asTensor, checkRank, constant, promoted, widened, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { shapeOf } from '../protocol/arguments.js';
import type { Convolution } from '../protocol/primitives/kernels.js';
import { sameShape, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { fromRealProducts } from './bilinear.js';
import { addN } from './joining.js';
import { pad as padWithZeros } from './padding.js';
import { sliceAlong, SliceUpdate } from './regions.js';
import { expandDims, reshape, squeeze } from './shapes.js';
import { unstack } from './slicing.js';
import {
  isChannelsFirst,
  lineAcross,
  linesOf,
  windowOf,
  withBatch,
  withChannelsLast,
  type DataFormat,
  type Extent,
  type Line,
  type Padding,
  type Rounding,
} from './windows.js';

type Form = (inputs: readonly Tensor[], attrs: Convolution) => Tensor;

// The three forms are each other's gradients.
const Conv2D: Form = primitive('Conv2D', {
  composite: fromRealProducts('Conv2D'),
  kind: 'bilinear',
  saves: 'others',
  gradient: (dy, [x, filter], { attrs }) => [
    () => InputGrad([dy, filter], attrs),
    () => FilterGrad([x, dy], attrs),
  ],
});

const InputGrad: Form = primitive('Conv2DInputGrad', {
  composite: fromRealProducts('Conv2DInputGrad'),
  kind: 'bilinear',
  saves: 'others',
  gradient: (dx, [y, filter], { attrs }) => [
    () => Conv2D([dx, filter], attrs),
    () => FilterGrad([dx, y], attrs),
  ],
});

const FilterGrad: Form = primitive('Conv2DFilterGrad', {
  composite: fromRealProducts('Conv2DFilterGrad'),
  kind: 'bilinear',
  saves: 'others',
  gradient: (dFilter, [x, y], { attrs }) => [
    () => InputGrad([y, dFilter], attrs),
    () => Conv2D([x, dFilter], attrs),
  ],
});

function operandsOf(x: TensorLike, filter: TensorLike, filterRank: number): Tensor[] {
  const operands = promoted([x, filter], 'float32');
  checkRank('the filter', operands[1], filterRank);
  return operands;
}

function convolutionOf(channels: number, filter: Tensor, lines: readonly Line[]): Convolution {
  const [taken, made] = filter.shape.slice(-2);
  const groups = channels === taken ? 1 : channels / taken;
  if (!Number.isInteger(groups) || made % groups !== 0) {
    throw invalid(`the input has ${channels} channels, but the filter takes ${taken} and makes ${made}`);
  }
  return { window: windowOf(lines), groups };
}

const convolve = (images: Tensor, filter: Tensor, lines: readonly Line[]): Tensor =>
  Conv2D([images, filter], convolutionOf(images.shape[3], filter, lines));

/**
 * Convolves images with a filter of shape [height, width, in, out]. If the images have a multiple of `in`
 * channels, they are convolved in that many groups.
 */
export const conv2d = op(
  'conv2d',
  (
    x: TensorLike,
    filter: TensorLike,
    strides: Extent,
    pad: Padding,
    dataFormat: DataFormat = 'NHWC',
    dilations: Extent = 1,
    dimRoundingMode?: Rounding,
  ): Tensor => {
    const [value, weights] = operandsOf(x, filter, 4);
    return withChannelsLast(value, dataFormat, (images) => {
      const [size, channelsFirst] = [weights.shape.slice(0, 2), isChannelsFirst(dataFormat)];
      const sliding = { size, strides, pad, dilations, rounding: dimRoundingMode, channelsFirst };
      return convolve(images, weights, linesOf(images.shape.slice(1, 3), sliding));
    });
  },
);

/** Convolves sequences with a filter of shape [width, in, out]. */
export const conv1d = op(
  'conv1d',
  (
    x: TensorLike,
    filter: TensorLike,
    stride: number,
    pad: Padding,
    dataFormat: 'NWC' | 'NCW' = 'NWC',
    dilation: number = 1,
    dimRoundingMode?: Rounding,
  ): Tensor => {
    const [value, weights] = operandsOf(x, filter, 3);
    const channelsFirst = isChannelsFirst(dataFormat, 'W');
    // TensorFlow.js spells out the padding as that of an image of height 1.
    const margins =
      typeof pad === 'object' && pad.length === 4 ? pad.toSpliced(channelsFirst ? 2 : 1, 1) : pad;
    const sliding = {
      size: weights.shape[0],
      strides: stride,
      dilations: dilation,
      rounding: dimRoundingMode,
    };
    const asImages = (sequences: Tensor): Tensor => {
      const [line] = linesOf([sequences.shape[1]], { ...sliding, pad: margins, channelsFirst });
      return squeeze(convolve(expandDims(sequences, 1), expandDims(weights), [lineAcross(1), line]), 1);
    };
    return withChannelsLast(value, dataFormat, asImages, 'W');
  },
);

/** Convolves volumes with a filter of shape [depth, height, width, in, out]. */
export const conv3d = op(
  'conv3d',
  (
    x: TensorLike,
    filter: TensorLike,
    strides: Extent,
    pad: Padding,
    dataFormat: 'NDHWC' | 'NCDHW' = 'NDHWC',
    dilations: Extent = 1,
  ): Tensor => {
    const [value, weights] = operandsOf(x, filter, 5);
    const sliding = {
      size: weights.shape.slice(0, 3),
      strides,
      pad,
      dilations,
      channelsFirst: isChannelsFirst(dataFormat, 'DHW'),
    };
    const layerByLayer = (volumes: Tensor): Tensor => {
      const [deep, ...lines] = linesOf(volumes.shape.slice(1, 4), sliding);
      const end = (deep.output - 1) * deep.strides + (deep.size - 1) * deep.dilations + 1;
      const margins = [deep.before, Math.max(end - deep.before - deep.input, 0)];
      const padded = padWithZeros(
        volumes,
        volumes.shape.map((_, axis) => (axis === 1 ? margins : [0, 0])),
      );
      const [batch, , ...image] = volumes.shape;
      const sums = addN(
        unstack(widened(weights)).map((layer, tap) => {
          const images = sliceAlong(padded, 1, tap * deep.dilations, deep.output, deep.strides);
          return convolve(reshape(images, [batch * deep.output, ...image]), layer, lines);
        }),
      );
      return reshape(sums, [batch, deep.output, ...sums.shape.slice(1)]);
    };
    return asTensor(withChannelsLast(widened(value), dataFormat, layerByLayer, 'DHW'), value.dtype);
  },
);

/** The transpose of `conv2d`, which makes images larger. The filter's shape is [height, width, out, in]. */
export const conv2dTranspose = op(
  'conv2dTranspose',
  (
    x: TensorLike,
    filter: TensorLike,
    outputShape: Shape,
    strides: Extent,
    pad: Padding,
    dimRoundingMode?: Rounding,
  ): Tensor => {
    const [[value, weights], wanted] = [operandsOf(x, filter, 4), shapeOf(outputShape)];
    if (wanted.length !== value.rank)
      throw invalid(`outputShape ${show(wanted)} must have the rank of x, ${value.rank}`);
    return withBatch(value, 4, (images) => {
      const [batch, height, width, channels] = wanted.length === 4 ? wanted : [1, ...wanted];
      const sliding = { size: weights.shape.slice(0, 2), strides, pad, rounding: dimRoundingMode };
      const window = windowOf(linesOf([height, width], sliding));
      if (
        channels !== weights.shape[2] ||
        !sameShape(images.shape, [batch, ...window.output, weights.shape[3]])
      ) {
        throw invalid(
          `a filter of shape ${show(weights.shape)} does not turn shape ${show(value.shape)} into ${show(wanted)}`,
        );
      }
      return InputGrad([images, weights], { window, groups: 1 });
    });
  },
);

/** The transpose of `conv1d`. The filter's shape is [width, out, in]. */
export const conv1dTranspose = op(
  'conv1dTranspose',
  (x: TensorLike, filter: TensorLike, outputShape: Shape, stride: number, pad: Padding): Tensor => {
    const [[value, weights], wanted] = [operandsOf(x, filter, 3), shapeOf(outputShape)];
    const margins =
      typeof pad === 'string'
        ? pad
        : typeof pad === 'number'
          ? [
              [0, 0],
              [0, 0],
              [pad, pad],
              [0, 0],
            ]
          : [[0, 0], ...pad];
    const images = expandDims(checkRank('x', value, 2, 3), -3);
    return squeeze(
      conv2dTranspose(images, expandDims(weights), wanted.toSpliced(-2, 0, 1), [1, stride], margins),
      -3,
    );
  },
);

/** The transpose of `conv3d`. The filter's shape is [depth, height, width, out, in]. */
export const conv3dTranspose = op(
  'conv3dTranspose',
  (x: TensorLike, filter: TensorLike, outputShape: Shape, strides: Extent, pad: Padding): Tensor => {
    const [[value, weights], wanted] = [operandsOf(x, filter, 5), shapeOf(outputShape)];
    if (wanted.length !== value.rank)
      throw invalid(`outputShape ${show(wanted)} must have the rank of x, ${value.rank}`);
    return withBatch(widened(value), 5, (volumes) => {
      const [batch, depth, height, width, channels] = wanted.length === 5 ? wanted : [1, ...wanted];
      const [deep, ...lines] = linesOf([depth, height, width], {
        size: weights.shape.slice(0, 3),
        strides,
        pad,
      });
      const attrs = convolutionOf(channels, weights, lines);
      const image = [...attrs.window.output, weights.shape[4]];
      if (!sameShape(volumes.shape, [batch, deep.output, ...image]))
        throw invalid(`the filter does not turn shape ${show(value.shape)} into ${show(outputShape)}`);

      // Each layer of the filter adds its share to every `strides`-th layer of the padded result.
      const images = reshape(volumes, [batch * deep.output, ...image]);
      const end = Math.max((deep.output - 1) * deep.strides + deep.size, deep.before + depth);
      const zeros = constant({ dtype: volumes.dtype, shape: [batch, end, height, width, channels] }, 0);
      const shares = unstack(widened(weights)).map((layer, tap) => {
        const share = reshape(InputGrad([images, layer], attrs), zeros.shape.with(1, deep.output));
        return SliceUpdate([zeros, share], { begin: [0, tap, 0, 0, 0], steps: [1, deep.strides, 1, 1, 1] });
      });
      return asTensor(sliceAlong(addN(shares), 1, deep.before, depth), value.dtype);
    });
  },
);

/** Convolves each channel by itself, with a filter of shape [height, width, channels, multiplier]. */
export const depthwiseConv2d = op(
  'depthwiseConv2d',
  (
    x: TensorLike,
    filter: TensorLike,
    strides: Extent,
    pad: Padding,
    dataFormat: DataFormat = 'NHWC',
    dilations: Extent = 1,
    dimRoundingMode?: Rounding,
  ): Tensor => {
    const [images, weights] = operandsOf(x, filter, 4);
    checkRank('x', images, 3, 4);
    const [height, width, channels, multiplier] = weights.shape;
    const given = images.shape.at(isChannelsFirst(dataFormat) ? -3 : -1);
    if (given !== channels)
      throw invalid(`the input has ${given} channels, but the filter takes ${channels}`);
    const grouped = reshape(weights, [height, width, Math.min(channels, 1), channels * multiplier]);
    return conv2d(images, grouped, strides, pad, dataFormat, dilations, dimRoundingMode);
  },
);

/** `depthwiseConv2d`, then a convolution with a filter of shape [1, 1, in, out]. */
export const separableConv2d = op(
  'separableConv2d',
  (
    x: TensorLike,
    depthwiseFilter: TensorLike,
    pointwiseFilter: TensorLike,
    strides: Extent,
    pad: Padding,
    dilation: Extent = 1,
    dataFormat: DataFormat = 'NHWC',
  ): Tensor => {
    const depthwise = depthwiseConv2d(x, depthwiseFilter, strides, pad, dataFormat, dilation);
    const [spread, pointwise] = operandsOf(depthwise, pointwiseFilter, 4);
    const expected = [1, 1, spread.shape.at(isChannelsFirst(dataFormat) ? -3 : -1)!];
    if (!sameShape(pointwise.shape.slice(0, 3), expected)) {
      throw invalid(
        `the pointwise filter's shape ${show(pointwise.shape)} must start with ${show(expected)}`,
      );
    }
    return conv2d(spread, pointwise, 1, 'valid', dataFormat);
  },
);
