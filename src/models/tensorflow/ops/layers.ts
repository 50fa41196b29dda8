// TensorFlow's dense layers, convolutions, pools and normalisations, and the fused forms of its optimizer and of TensorFlow.js.

import { pullBack } from '../../../autodiff/tape.js';
import { asTensor, checkRank, constant, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { where } from '../../../ops/selection.js';
import { linesOf, withChannelsLast, type Padding } from '../../../ops/windows.js';
import { shapeOf } from '../../../protocol/arguments.js';
import { DTYPES, isInteger, isNarrow, isWide } from '../../../protocol/dtype.js';
import { whole } from '../../../protocol/fields.js';
import { indicesUpTo, sameShape, type Shape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { likeInput, notSupported, type OutputDTypes } from '../../foreign-op.js';
import { numbersOf } from '../../shapes/known.js';
import { define, inFloat32, type TfAttributes, type TfOp, type TfOps } from './definition.js';

type Layer = (x: Tensor, weights: Tensor, attrs: TfAttributes) => Tensor;

const isChannelsFirst = ({ data_format }: TfAttributes): boolean => String(data_format).startsWith('NC');

/** TensorFlow's strides and windows have entries for the batch and the channels too, which this drops. */
function spatial(values: readonly number[] | undefined, attrs: TfAttributes): number[] | 1 {
  if (!values?.length) return 1;
  const inner = [...values];
  const axes = inner.splice(isChannelsFirst(attrs) ? 2 : 1, values.length - 2);
  if (inner.some((value) => value !== 1)) throw notSupported('a window across the batch or the channels');
  return axes;
}

function paddingOf({ padding, explicit_paddings: margins = [] }: TfAttributes): Padding {
  if (padding !== 'EXPLICIT') return String(padding).toLowerCase() as Padding;
  return indicesUpTo(margins.length >> 1).map((axis) => margins.slice(2 * axis, 2 * axis + 2));
}

type Convolve = (
  x: Tensor,
  filter: Tensor,
  strides: number[] | 1,
  pad: Padding,
  format: never,
  dilations: number[] | 1,
) => Tensor;

const convolution =
  (convolve: Convolve): Layer =>
  (x, filter, attrs) => {
    const [strides, dilations] = [spatial(attrs.strides, attrs), spatial(attrs.dilations, attrs)];
    const batch = x.shape.slice(0, Math.max(x.rank - filter.rank, 0) + 1);
    const flat = batch.length > 1 ? ops.reshape(x, [-1, ...x.shape.slice(batch.length)]) : x;
    const result = convolve(
      asExactFloat(flat),
      asExactFloat(filter),
      strides,
      paddingOf(attrs),
      attrs.data_format as never,
      dilations,
    );
    return batch.length > 1 ? ops.reshape(result, [...batch, ...result.shape.slice(1)]) : result;
  };

const [conv2d, conv3d, depthwise] = [ops.conv2d, ops.conv3d, ops.depthwiseConv2d].map(convolution);

const matMul: Layer = (a, b, { transpose_a, transpose_b }) =>
  ops.matMul(a, b, Boolean(transpose_a), Boolean(transpose_b));

const plain = (layer: Layer): TfOp => define(2, ([x, weights], attrs) => layer(x, weights, attrs));

/** The pools and the convolutions take floats, and a float32 would round a whole number past 2²⁴. */
const asExactFloat = (x: Tensor): Tensor =>
  isInteger(x.dtype) ? asTensor(x, isNarrow(x.dtype) ? 'float32' : 'float64') : x;

/** A 2-D layer may be given only the height and the width. Then `y` has the batch, and the filter the channels. */
function inputShape(sizes: Tensor, filter: Tensor, y: Tensor, attrs: TfAttributes): Shape {
  const given = numbersOf('the shape of the output', sizes);
  if (given.length !== 2 || filter.rank !== 4) return shapeOf(given);
  return shapeOf([y.shape[0], ...given.toSpliced(isChannelsFirst(attrs) ? 0 : 2, 0, filter.shape[2])]);
}

/** A transposed layer is the gradient of the layer's input. That works for every data format, dilation and grouping. */
const transposed = (layer: Layer): TfOp =>
  define(
    3,
    ([sizes, ...operands], attrs) => {
      const [filter, y] = operands.map(asExactFloat);
      const shape = inputShape(sizes, filter, y, attrs);
      const forward = ([x]: readonly Tensor[]): Tensor[] => {
        const result = layer(x, filter, attrs);
        if (sameShape(result.shape, y.shape)) return [result];
        throw invalid(`the filter does not turn shape ${show(y.shape)} into ${show(shape)}`);
      };
      return pullBack(forward, [constant({ dtype: y.dtype, shape }, 0)], [y])[0]!;
    },
    likeInput(1),
  );

const pooling = (pool: typeof ops.maxPool, axes: string): TfOp =>
  define([1, 3], ([x, givenSize, givenStrides], attrs) => {
    const size = spatial(givenSize ? numbersOf('the window', givenSize) : attrs.ksize, attrs);
    const strides = spatial(givenStrides ? numbersOf('the strides', givenStrides) : attrs.strides, attrs);
    const given = paddingOf(attrs);
    const pad =
      typeof given === 'object' && isChannelsFirst(attrs) ? [given[0], ...given.slice(2), given[1]] : given;
    // Not even a float64 holds every int64, so those are compared as they are.
    if (isInteger(x.dtype) && isWide(x.dtype) && axes === 'HW') {
      const window = {
        ...attrs,
        strides: givenStrides ? numbersOf('the strides', givenStrides) : attrs.strides,
      };
      return ops.max(stack(taps(x, size, window, DTYPES[x.dtype].lowest)), 0);
    }
    return withChannelsLast(
      asExactFloat(x),
      attrs.data_format ?? `N${axes}C`,
      (batch) => pool(batch, size, strides, pad),
      axes,
    );
  });

const perChannel = (values: Tensor, x: Tensor, attrs: TfAttributes): Tensor =>
  isChannelsFirst(attrs) ? ops.reshape(values, x.shape.slice(1).fill(1, 1)) : values;

const biasAdd: Layer = (x, bias, attrs) => ops.add(x, perChannel(bias, x, attrs));

function batchNorm(x: Tensor, weights: readonly Tensor[], attrs: TfAttributes): Tensor {
  const [scale, offset, mean, variance] = weights.map((each) => perChannel(each, x, attrs));
  return ops.batchNorm(x, mean, variance, offset, scale, attrs.epsilon ?? 1e-4);
}

/** After the result come the statistics, and then what TensorFlow keeps for its own gradient. Those are float32 for halves. */
const fusedBatchNorm = (outputs: number): TfOp =>
  define(
    5,
    (inputs, attrs) => {
      const [x, scale, offset, ...kept] = inputs.map(widened);
      const spare = new Array<Tensor>(outputs - 3).fill(scale);
      if (attrs.is_training === false)
        return [batchNorm(x, [scale, offset, ...kept], attrs), ...kept, ...spare];
      const axes = indicesUpTo(x.rank).toSpliced(isChannelsFirst(attrs) ? 1 : -1, 1);
      const { mean, variance } = ops.moments(x, axes);
      const [count, share] = [x.size / mean.size, (attrs.exponential_avg_factor ?? 1) as number];
      const statistics = [mean, ops.mul(variance, count / Math.max(count - 1, 1))].map((now, i) =>
        share === 1 ? now : ops.add(ops.mul(kept[i], 1 - share), ops.mul(now, share)),
      );
      return [batchNorm(x, [scale, offset, mean, variance], attrs), ...statistics, ...spare];
    },
    ([ofResult, ofStatistics]) => [ofResult, ...indicesUpTo(outputs - 1).map(() => ofStatistics)],
  );

/** What can follow a fused layer, with the number of further inputs that it takes. */
const STEPS = new Map<string, [number, (x: Tensor, extras: Tensor[], attrs: TfAttributes) => Tensor]>([
  ['BiasAdd', [1, (x, [bias], attrs) => biasAdd(x, bias, attrs)]],
  ['FusedBatchNorm', [4, batchNorm]],
  ['Add', [1, (x, [other]) => ops.add(x, other)]],
  ['Prelu', [1, (x, [alpha]) => ops.prelu(x, alpha)]],
  ['LeakyRelu', [0, (x, _, { leakyrelu_alpha = 0.2 }) => ops.leakyRelu(x, leakyrelu_alpha as number)]],
  ['Relu', [0, (x) => ops.relu(x)]],
  ['Relu6', [0, (x) => ops.relu6(x)]],
  ['Elu', [0, (x) => ops.elu(x)]],
  ['Sigmoid', [0, (x) => ops.sigmoid(x)]],
  ['Tanh', [0, (x) => ops.tanh(x)]],
  ['GeluExact', [0, (x) => ops.gelu(x)]],
  ['GeluApproximate', [0, (x) => ops.gelu(x, { approximate: true })]],
  ['NoOp', [0, (x) => x]],
]);

const fused = (layer: Layer): TfOp =>
  define(
    [2, Infinity],
    ([x, weights, ...extras], attrs) =>
      (attrs.fused_ops ?? []).reduce(
        (value, name) => {
          const [count, step] = STEPS.get(name)!;
          if (extras.length < count) throw invalid(`the fused ${name} lacks an input`);
          return step(value, extras.splice(0, count), attrs);
        },
        layer(x, weights, attrs),
      ),
    ([dtype], { fused_ops = [] }) => {
      const odd = fused_ops.find((name) => !STEPS.has(name));
      if (odd !== undefined) throw notSupported(`a fused ${show(odd)}`);
      return [dtype];
    },
  );

const MOST_TAPS = 2 ** 16;

/** For each position within the window, the pixels that it meets as the window slides. */
function taps(x: Tensor, size: number[] | 1, attrs: TfAttributes, outside: number | bigint): Tensor[] {
  const [strides, dilations] = [spatial(attrs.strides, attrs), spatial(attrs.rates as number[], attrs)];
  const images = checkRank('the images', x, 4);
  const lines = linesOf(images.shape.slice(1, 3), { size, strides, dilations, pad: paddingOf(attrs) });
  whole(1, MOST_TAPS)('the size of the window', (lines[0].size * lines[1].size) as never);
  const margins = lines.map(({ input, output, size, strides, dilations, before }) => [
    before,
    Math.max((output - 1) * strides + (size - 1) * dilations + 1 - before - input, 0),
  ]);
  return lines.reduce(
    (views, line, i) =>
      views.flatMap((view) =>
        indicesUpTo(line.size).map((tap) =>
          sliceAlong(view, i + 1, tap * line.dilations, line.output, line.strides),
        ),
      ),
    [ops.pad(images, [[0, 0], ...margins, [0, 0]], outside)],
  );
}

function patches([x]: readonly Tensor[], attrs: TfAttributes): Tensor {
  const size = spatial(attrs.ksizes as number[], attrs);
  const tiles =
    attrs.padding === 'VALID' && size !== 1 && sameShape(size, [spatial(attrs.strides, attrs)].flat());
  if (!tiles || [spatial(attrs.rates as number[], attrs)].flat().some((rate) => rate > 1)) {
    const windows = stack(taps(x, size, attrs, 0), 3);
    return ops.reshape(windows, [...windows.shape.slice(0, 3), windows.shape[3] * windows.shape[4]]);
  }
  // A vision transformer's patches do not overlap, so they are one transpose in place of a view for each pixel.
  const [batch, , , channels] = checkRank('the images', x, 4).shape;
  const [rows, columns] = size.map((side, i) => Math.floor(x.shape[i + 1] / side));
  const covered = ops.slice(x, 0, [batch, rows * size[0], columns * size[1]]);
  const blocks = ops.reshape(covered, [batch, rows, size[0], columns, size[1] * channels]);
  return ops.reshape(ops.transpose(blocks, [0, 1, 3, 2, 4]), [
    batch,
    rows,
    columns,
    size[0] * size[1] * channels,
  ]);
}

const lossAndGradient: OutputDTypes = ([dtype]) => [dtype, dtype];

export const layerOps: TfOps = {
  Conv2D: plain(conv2d),
  Conv3D: plain(conv3d),
  DepthwiseConv2dNative: plain(depthwise),
  Conv2DBackpropInput: transposed(conv2d),
  Conv3DBackpropInputV2: transposed(conv3d),
  DepthwiseConv2dNativeBackpropInput: transposed(depthwise),
  MatMul: plain(matMul),
  BiasAdd: plain(biasAdd),
  BiasAddV1: plain(biasAdd),

  _FusedConv2D: fused(conv2d),
  _FusedMatMul: fused(matMul),
  _FusedDepthwiseConv2dNative: fused(depthwise),
  FusedDepthwiseConv2dNative: fused(depthwise),

  MaxPool: pooling(ops.maxPool, 'HW'),
  MaxPoolV2: pooling(ops.maxPool, 'HW'),
  AvgPool: pooling(ops.avgPool, 'HW'),
  MaxPool3D: pooling(ops.maxPool3d, 'DHW'),
  AvgPool3D: pooling(ops.avgPool3d, 'DHW'),
  ExtractImagePatches: define(1, patches),
  Dilation2D: define(2, ([x, filter], attrs) => {
    const heights = ops.reshape(checkRank('the filter', filter, 3), [-1, filter.shape[2]]);
    const size = filter.shape.slice(0, 2);
    const sums = ops.add(stack(taps(x, size, attrs, 0), 3), heights);
    // The lowest whole number would wrap if a height were added to it, so the padding is masked after the sum.
    const pixels = constant({ dtype: 'bool', shape: [1, x.shape[1], x.shape[2], 1] }, 1);
    const lowest = asTensor(DTYPES[x.dtype].lowest, x.dtype);
    return ops.max(where(stack(taps(pixels, size, attrs, 0), 3), sums, lowest), 3);
  }),

  FusedBatchNorm: fusedBatchNorm(5),
  FusedBatchNormV2: fusedBatchNorm(5),
  FusedBatchNormV3: fusedBatchNorm(6),
  LRN: define(1, ([x], { depth_radius, bias, alpha, beta }) =>
    ops.localResponseNormalization(x, depth_radius as number, bias as number, alpha, beta as number),
  ),

  SoftmaxCrossEntropyWithLogits: inFloat32(
    define(
      2,
      ([logits, labels]) => [
        ops.softmaxCrossEntropyWithLogits(labels, logits),
        ops.sub(ops.softmax(logits), labels),
      ],
      lossAndGradient,
    ),
  ),
  SparseSoftmaxCrossEntropyWithLogits: inFloat32(
    define(
      2,
      ([logits, labels]) => [
        ops.sparseSoftmaxCrossEntropyWithLogits(labels, logits),
        ops.sub(ops.softmax(logits), ops.oneHot(labels, logits.shape.at(-1)!)),
      ],
      lossAndGradient,
    ),
  ),
};
