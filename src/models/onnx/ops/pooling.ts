// ONNX's pools, in any number of dimensions.

import { constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { integersOf, shapeOf } from '../../../protocol/arguments.js';
import { isWide } from '../../../protocol/dtype.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { indicesOf, numbersOf } from '../../shapes/known.js';
import { define, direct, inFloat32, type OnnxOps } from './definition.js';
import {
  channelsFirst,
  channelsLast,
  overImage,
  spansOver,
  statedSpans,
  tapsOf,
  WINDOW,
  type PlacedSpan,
  type WindowAttrs,
} from './windows.js';

export const POOL = { ...WINDOW, ceil_mode: 0 };

const spansOf = (x: Tensor, attrs: WindowAttrs): PlacedSpan[] =>
  spansOver(x.shape.slice(2), integersOf('kernel_shape', attrs.kernel_shape ?? [], 1), attrs);

/** The kernels pool two axes at a time. A box's maximum or mean is that of its sides, one after another. */
function pooled(images: Tensor, kind: 'max' | 'avg', spans: readonly PlacedSpan[]): Tensor {
  const poolTwo = (planes: Tensor, [down, across]: readonly PlacedSpan[]): Tensor => {
    const both = (field: keyof PlacedSpan): number[] => [down[field], across[field]];
    const margins = [down, across].map(({ before, after, overhang }) => [before, after + overhang]);
    const y = planes.pool(both('size'), kind, [[0, 0], ...margins, [0, 0]], both('dilation'), both('stride'));
    return y.slice([0, 0, 0, 0], [-1, ...both('output'), -1]);
  };
  if (spans.length === 2) return poolTwo(images, spans);
  return spans.reduce((x, span, i) => {
    const [outer, inner] = [x.shape.slice(0, i + 1), x.shape.slice(i + 2)].map(sizeOf);
    const unit = { size: 1, stride: 1, dilation: 1, reach: 1, before: 0, after: 0, output: 1, overhang: 0 };
    return poolTwo(x.reshape([outer, 1, x.shape[i + 1], inner]), [unit, span]).reshape(
      x.shape.with(i + 1, span.output),
    );
  }, images);
}

/** Makes the padding part of the images, where it counts as zeros. With `isAll`, so is the overhang. */
function withZeros(images: Tensor, spans: readonly PlacedSpan[], isAll = false): Tensor {
  const margins = spans.map(({ before, after, overhang }) => [before, after + (isAll ? overhang : 0)]);
  const inner = spans.map((span) => ({ ...span, before: 0, after: 0, overhang: isAll ? 0 : span.overhang }));
  return pooled(images.pad([[0, 0], ...margins, [0, 0]]), 'avg', inner);
}

export const AVERAGE_POOL = { ...POOL, count_include_pad: 0 };

export function averagePool([x]: readonly Tensor[], attrs: typeof AVERAGE_POOL): Tensor {
  const [images, spans] = [channelsLast(x), spansOf(x, attrs)];
  return channelsFirst(attrs.count_include_pad ? withZeros(images, spans) : pooled(images, 'avg', spans));
}

/** Where the largest value of each window lies in the flattened input. The last axis goes first, so a tie goes to the first place. */
function winners(x: Tensor, spans: readonly PlacedSpan[], isColumnMajor: boolean): Tensor {
  const reversing = [0, 1, ...indicesUpTo(x.rank).slice(2).reverse()];
  const numbered = isColumnMajor
    ? iota(x.size)
        .reshape(reversing.map((axis) => x.shape[axis]))
        .transpose(reversing)
    : iota(x.size).reshape(x.shape);
  const fold = (both: Tensor[], span: PlacedSpan, i: number): Tensor[] => {
    const taps = tapsOf(span);
    const held = taps.clipByValue(0, x.shape[i + 2] - 1);
    const [values, places] = both.map((each) => each.moveAxis(i + 2, -1).gather(held, -1));
    const best = values.where(held.equal(taps), -Infinity).argMax(-1);
    return [values, places].map((each) => each.gather(best, -1, best.rank).moveAxis(-1, i + 2));
  };
  return spans.reduceRight(fold, [isWide(x.dtype) ? x : x.toFloat(), numbered])[1];
}

function maxUnpool([x, indices, wanted]: readonly Tensor[], attrs: WindowAttrs): Tensor {
  const spans = statedSpans(integersOf('kernel_shape', attrs.kernel_shape ?? [], 1, x.rank - 2), attrs);
  const shape = shapeOf([
    ...x.shape.slice(0, 2),
    ...spans.map(
      ({ stride, reach, before, after }, i) => (x.shape[i + 2] - 1) * stride + reach - before - after,
    ),
  ]);
  const y = constant({ dtype: x.dtype, shape: [sizeOf(shape)] }, 0)
    .tensorScatterUpdate(indicesOf(indices).flatten(), x.flatten())
    .reshape(shape);
  return wanted ? y.pad(numbersOf('the shape', wanted).map((size, axis) => [0, size - shape[axis]])) : y;
}

export const globalPool = (x: Tensor, fold: (x: Tensor, axes: number[]) => Tensor): Tensor =>
  channelsFirst(overImage(x, fold).reshape([x.shape[0], ...x.shape.slice(2).map(() => 1), x.shape[1]]));

export const poolingOps: OnnxOps = {
  AveragePool: define(1, AVERAGE_POOL, averagePool),
  MaxPool: define(
    1,
    { ...POOL, storage_order: 0 },
    ([x], attrs) => {
      const spans = spansOf(x, attrs);
      const y = channelsFirst(pooled(channelsLast(x), 'max', spans));
      return attrs.outputs > 1 ? [y, winners(x, spans, attrs.storage_order > 0)] : y;
    },
    { gives: ([dtype]) => [dtype, 'int64'], onlyMoves: true },
  ),
  LpPool: inFloat32(
    define(1, { ...POOL, p: 2 }, ([x], attrs) => {
      const means = withZeros(channelsLast(x).abs().pow(attrs.p), spansOf(x, attrs), true);
      return channelsFirst(means.mul(sizeOf(attrs.kernel_shape!)).pow(1 / attrs.p));
    }),
  ),
  MaxUnpool: define([2, 3], WINDOW, maxUnpool),
  GlobalAveragePool: direct(1, (x) => globalPool(x, ops.mean)),
  GlobalMaxPool: direct(1, (x) => globalPool(x, ops.max)),
  GlobalLpPool: inFloat32(
    define(1, { p: 2 }, ([x], { p }) => globalPool(x.abs().pow(p), ops.sum).pow(1 / p)),
  ),
};
