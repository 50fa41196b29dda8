// ONNX's quantised ops. They compute with floats, which hold 8-bit integers and their products exactly.

import { asTensor, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { addN } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { axisOf } from '../../../protocol/arguments.js';
import { DTYPES } from '../../../protocol/dtype.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { always, likeInput } from '../../foreign-op.js';
import { dtypeNumbered } from '../data-types.js';
import { conv, CONVOLUTION } from './convolution.js';
import { byAttribute, define, direct, type OnnxOps } from './definition.js';
import { product } from './math.js';
import { asFloats, roundedStraightThrough, withShadow } from './shadows.js';

interface Layout {
  readonly axis: number;
  readonly block_size?: number;
}

/** A scale or a zero point is one value, one for each place of an axis, or one for each block of that axis. */
function spread(values: Tensor, { shape }: Tensor, { axis, block_size }: Layout): Tensor {
  if (values.size === 1) return values.reshape([]);
  const along = axisOf(axis, shape.length);
  if (block_size)
    return sliceAlong(values.repeat(Math.min(block_size, shape[along]), along), along, 0, shape[along]);
  return values.rank > 1 ? values : values.reshape(shape.slice(along).map((size, i) => (i === 0 ? size : 1)));
}

/** By default a vector of scales runs along the last axis. */
const LAST = { axis: -1 };

export const centered = (x: Tensor, zero: Tensor | undefined, layout: Layout = LAST): Tensor =>
  zero ? asFloats(x).sub(spread(asTensor(zero, 'float32'), x, layout)) : asFloats(x);

export const dequantized = (
  x: Tensor,
  scale: Tensor,
  zero: Tensor | undefined,
  layout: Layout = LAST,
): Tensor => centered(x, zero, layout).mul(spread(widened(scale), x, layout));

export function quantized(
  x: Tensor,
  scale: Tensor,
  zero: Tensor | undefined,
  dtype = zero?.dtype ?? 'uint8',
  layout: Layout = LAST,
): Tensor {
  const steps = roundedStraightThrough(asTensor(x, 'float32').div(spread(widened(scale), x, layout)));
  const shifted = zero ? steps.add(spread(asTensor(zero, 'float32'), x, layout)) : steps;
  const held = shifted.clipByValue(Number(DTYPES[dtype].lowest), Number(DTYPES[dtype].highest));
  return withShadow(asTensor(held, dtype), held);
}

/** Gives the uint8 values, their scale and their zero point. */
export function quantizedToFit(x: Tensor): Tensor[] {
  const [low, high] = [x.stopGradient().min().minimum(0), x.stopGradient().max().maximum(0)];
  const scale = high.sub(low).div(255).where(high.notEqual(low), 1);
  const zero = asTensor(low.neg().div(scale).clipByValue(0, 255).round(), 'uint8');
  return [quantized(x, scale, zero), scale, zero];
}

/** A float32 holds a sum of this many products of two 9-bit numbers exactly. */
const EXACT_TERMS = 256;

/** Sums `count` terms in parts that are exact in float32, and adds the parts as int32. */
function exactly(count: number, partSize: number, sumOf: (start: number, size: number) => Tensor): Tensor {
  const starts = indicesUpTo(Math.ceil(count / partSize) || 1).map((i) => i * partSize);
  const total = addN(
    starts.map((start) =>
      sumOf(start, Math.min(partSize, count - start))
        .round()
        .toInt(),
    ),
  );
  return withShadow(total, sumOf(0, count));
}

/** A vector of zero points or scales for the left operand has one for each row. */
const rowsOf = (a: Tensor): Layout => ({ axis: Math.max(a.rank - 2, 0) });

function integerProduct(a: Tensor, b: Tensor, zeroOfA?: Tensor, zeroOfB?: Tensor): Tensor {
  const [left, right] = [centered(a, zeroOfA, rowsOf(a)), centered(b, zeroOfB)];
  return exactly(a.shape.at(-1)!, EXACT_TERMS, (start, size) =>
    product(
      sliceAlong(left, a.rank - 1, start, size),
      sliceAlong(right, Math.max(b.rank - 2, 0), start, size),
    ),
  );
}

const FILTERS = { axis: 0 };

function integerConv(
  [x, filter, zeroOfX, zeroOfFilter]: readonly Tensor[],
  attrs: typeof CONVOLUTION,
): Tensor {
  const [batch, , ...sizes] = x.shape;
  const [images, weights] = [centered(x, zeroOfX), centered(filter, zeroOfFilter, FILTERS)];
  const depth = filter.shape[1];
  const partOf = (start: number, size: number): Tensor =>
    size === depth
      ? images
      : sliceAlong(images.reshape([batch, attrs.group, depth, ...sizes]), 2, start, size).reshape([
          batch,
          attrs.group * size,
          ...sizes,
        ]);
  const channelsAtATime = Math.max(Math.floor(EXACT_TERMS / sizeOf(filter.shape.slice(2))), 1);
  return exactly(depth, channelsAtATime, (start, size) =>
    conv([partOf(start, size), sliceAlong(weights, 1, start, size)], attrs),
  );
}

const LINEAR = { axis: 1, block_size: 0, output_dtype: 0 };

export const quantizedOps: OnnxOps = {
  QuantizeLinear: define(
    [2, 3],
    { ...LINEAR, precision: 0, saturate: 1 },
    ([x, scale, zero], attrs) =>
      quantized(x, scale, zero, attrs.output_dtype ? dtypeNumbered(attrs.output_dtype) : undefined, attrs),
    {
      gives: ([, , zero = 'uint8'], attrs) => byAttribute('output_dtype')([zero], attrs),
      statistics: [1],
    },
  ),
  DequantizeLinear: define([2, 3], LINEAR, ([x, scale, zero], attrs) => dequantized(x, scale, zero, attrs), {
    gives: ([, scale], attrs) => byAttribute('output_dtype')([scale], attrs),
    statistics: [1],
  }),
  DynamicQuantizeLinear: direct(1, quantizedToFit, { gives: always('uint8', 'float32', 'uint8') }),
  MatMulInteger: direct([2, 4], integerProduct, { gives: always('int32') }),
  ConvInteger: define([2, 4], CONVOLUTION, integerConv, { gives: always('int32') }),
  QLinearMatMul: direct(
    8,
    (a, scaleOfA, zeroOfA, b, scaleOfB, zeroOfB, scale, zero) => {
      const sums = asFloats(integerProduct(a, b, zeroOfA, zeroOfB));
      return quantized(
        sums.mul(spread(widened(scaleOfA), a, rowsOf(a)).mul(spread(widened(scaleOfB), b, LAST))),
        scale,
        zero,
      );
    },
    { gives: likeInput(7), statistics: [1, 4, 6] },
  ),
  QLinearConv: define(
    [8, 9],
    CONVOLUTION,
    ([x, scaleOfX, zeroOfX, filter, scaleOfFilter, zeroOfFilter, scale, zero, bias], attrs) => {
      const sums = conv(
        [centered(x, zeroOfX), centered(filter, zeroOfFilter, FILTERS), bias?.toFloat()],
        attrs,
      );
      return quantized(sums.mul(spread(scaleOfX.mul(scaleOfFilter), sums, { axis: 1 })), scale, zero);
    },
    { gives: likeInput(7), statistics: [1, 4, 6] },
  ),
};
