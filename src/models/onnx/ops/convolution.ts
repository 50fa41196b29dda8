// ONNX's convolutions.

import { pullBack } from '../../../autodiff/tape.js';
import { checkRank, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { concat, stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { gridSample } from '../../../ops/warping.js';
import { oneOf, shapeOf } from '../../../protocol/arguments.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
import { notSupported } from '../../foreign-op.js';
import { numbersOf } from '../../shapes/known.js';
import { define, direct, inFloat32, NO_NUMBERS, type OnnxOps } from './definition.js';
import {
  channelsFirst,
  channelsLast,
  halves,
  padsToSame,
  spansOver,
  statedSpans,
  tapsOf,
  WINDOW,
  type Span,
  type WindowAttrs,
} from './windows.js';

/** `filter_is_prepared` is not ONNX's. The loader sets it where it has put a `PrepareFilter` after a weight. */
export const CONVOLUTION = { ...WINDOW, group: 1, filter_is_prepared: 0 };

type ConvolutionAttrs = typeof CONVOLUTION;

/** From [out, in, ...window] to the kernels' [...window, in, out]. */
const prepared = (filter: Tensor): Tensor =>
  checkRank('the filter', filter, 3, Infinity).transpose([...indicesUpTo(filter.rank).slice(2), 1, 0]);

const filterOf = (given: Tensor, attrs: ConvolutionAttrs): Tensor =>
  attrs.filter_is_prepared ? given : prepared(given);

/** All have their channels last. */
function convolve(images: Tensor, filter: Tensor, spans: readonly Span[]): Tensor {
  if (spans.length === 1) {
    const across = { ...spans[0], size: 1, stride: 1, dilation: 1, before: 0, after: 0 };
    return convolve(images.expandDims(1), filter.expandDims(), [across, ...spans]).squeeze(1);
  }
  if (spans.length > 3) throw notSupported(`a convolution in ${spans.length} dimensions`);
  const margins = [[0, 0], ...spans.map(({ before, after }) => [before, after]), [0, 0]];
  const [strides, dilations] = [spans.map(({ stride }) => stride), spans.map(({ dilation }) => dilation)];
  return spans.length === 2
    ? images.conv2d(filter, strides, margins, 'NHWC', dilations)
    : images.conv3d(filter, strides, margins, 'NDHWC', dilations);
}

export function conv([x, weights, bias]: readonly Tensor[], attrs: ConvolutionAttrs): Tensor {
  const [images, filter] = [channelsLast(x), filterOf(weights, attrs)];
  if (x.shape[1] !== filter.shape.at(-2)! * attrs.group)
    throw invalid(
      `the input has ${x.shape[1]} channels, but the filter takes ${filter.shape.at(-2)! * attrs.group}`,
    );
  const y = convolve(images, filter, spansOver(x.shape.slice(2), filter.shape.slice(0, -2), attrs));
  return channelsFirst(bias ? y.add(bias) : y);
}

const TRANSPOSED = { ...CONVOLUTION, output_padding: NO_NUMBERS, output_shape: NO_NUMBERS };

/** It is the gradient of a convolution with respect to its input. */
function convTranspose([x, weights, bias]: readonly Tensor[], attrs: typeof TRANSPOSED): Tensor {
  const [images, filter, sizes] = [channelsLast(x), filterOf(weights, attrs), x.shape.slice(2)];
  const stated = statedSpans(checkRank('the filter', filter, x.rank).shape.slice(0, -2), attrs);
  const covered = stated.map(({ stride, reach }, i) => (sizes[i] - 1) * stride + reach);
  // Here `after` is negative where the result goes on past all that the filter reaches.
  const spans = stated.map((span, i) => {
    const extra = attrs.output_padding?.[i] ?? 0;
    const wanted =
      attrs.output_shape?.at(i - sizes.length) ?? (padsToSame(attrs) ? sizes[i] * span.stride : undefined);
    const { before, after } = wanted === undefined ? span : halves(covered[i] + extra - wanted, attrs);
    return { ...span, before, after: after - extra };
  });
  const inside = spans.map((span) => ({ ...span, after: Math.max(span.after, 0) }));
  const shape = shapeOf([
    x.shape[0],
    ...inside.map(({ before, after }, i) => covered[i] - before - after),
    filter.shape.at(-2)! * attrs.group,
  ]);
  const [spread] = pullBack(
    ([zeros]) => [convolve(zeros, filter, inside)],
    [constant({ dtype: x.dtype, shape }, 0)],
    [images],
  );
  const y = spread!.pad([[0, 0], ...spans.map(({ after }) => [0, Math.max(-after, 0)]), [0, 0]]);
  return channelsFirst(bias ? y.add(bias) : y);
}

/** Each tap of each window is sampled at its own offset, and a product with the filter sums them. */
function deformConv(
  [x, weights, offsets, bias, mask]: readonly Tensor[],
  attrs: ConvolutionAttrs & { offset_group: number },
): Tensor {
  const [batch, channels, ...sizes] = checkRank('the input', x, 4).shape;
  const spans = spansOver(sizes, weights.shape.slice(2), attrs);
  const [[rows, columns], window, { group, offset_group }] = [
    spans.map(({ output }) => output),
    weights.shape.slice(2),
    attrs,
  ];
  const [sets, taps] = [batch * offset_group, sizeOf(window)];
  const shifts = offsets.reshape([sets, ...window, 2, rows, columns]).unstack(3);
  const bases = [
    tapsOf(spans[0]).transpose().reshape([window[0], 1, rows, 1]),
    tapsOf(spans[1]).transpose().reshape([window[1], 1, columns]),
  ];
  const shares = shifts.map((shift, i) =>
    shift
      .add(bases[i])
      .add(0.5)
      .mul(2 / sizes[i])
      .sub(1),
  );
  const grid = stack(shares.reverse(), -1).reshape([sets, taps, rows * columns, 2]);
  const samples = gridSample(channelsLast(x.reshape([sets, channels / offset_group, ...sizes])), grid);
  const patches = channelsFirst(mask ? samples.mul(mask.reshape([sets, taps, rows * columns, 1])) : samples);
  const depth = (channels / group) * taps;
  const y = weights
    .reshape([group, -1, depth])
    .matMul(patches.reshape([batch, group, depth, rows * columns]))
    .reshape([batch, weights.shape[0], rows, columns]);
  return bias ? y.add(bias.reshape([-1, 1, 1])) : y;
}

/** Adds each column into the window of the image that it stands for. */
function columnsToImage([columns, image, block]: readonly Tensor[], attrs: WindowAttrs): Tensor {
  const [sizes, window] = [
    shapeOf(numbersOf('the shape of the image', image)),
    shapeOf(numbersOf('the shape of a block', block)),
  ];
  const spans = spansOver(sizes, window, attrs);
  const wholes = spans.map(({ before, after }, i) => before + sizes[i] + after);
  const places = spans.reduce(
    (place, span, i) => {
      const taps = tapsOf(span).add(span.before).transpose().reshape([span.size, 1, span.output]);
      return place
        .reshape([place.shape[0], 1, -1, 1])
        .mul(wholes[i])
        .add(taps)
        .reshape([place.shape[0] * span.size, -1]);
    },
    constant({ dtype: 'int32', shape: [1, 1] }, 0),
  );
  const [batch, channels] = [columns.shape[0], columns.shape[1] / sizeOf(window)];
  const sums = columns
    .reshape([batch * channels, places.size])
    .transpose()
    .unsortedSegmentSum(places.flatten(), sizeOf(wholes));
  return sums
    .transpose()
    .reshape([batch, channels, ...wholes])
    .slice([0, 0, ...spans.map(({ before }) => before)], [batch, channels, ...sizes]);
}

export const convolutionOps: OnnxOps = {
  PrepareFilter: direct(1, prepared),
  Conv: define([2, 3], CONVOLUTION, conv),
  ConvTranspose: define([2, 3], TRANSPOSED, convTranspose),
  DeformConv: inFloat32(define([3, 5], { ...CONVOLUTION, offset_group: 1 }, deformConv)),
  Col2Im: define(3, WINDOW, columnsToImage),
  CausalConvWithState: inFloat32(
    define([2, 4], { activation: 'none' }, ([x, weights, bias, past], { activation }) => {
      const kept = checkRank('the weight', weights, 3).shape[2] - 1;
      const whole = concat([past ?? constant({ dtype: x.dtype, shape: x.shape.with(2, kept) }, 0), x], 2);
      const y = conv([whole, weights, bias], { ...CONVOLUTION, group: x.shape[1] });
      return [
        oneOf('activation', activation, ['none', 'silu', 'swish']) === 'none' ? y : y.silu(),
        sliceAlong(whole, 2, x.shape[2], kept),
      ];
    }),
  ),
};
