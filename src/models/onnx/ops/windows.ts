// Where the windows of ONNX's convolutions and pools lie. Its images have their channels first, and the kernels' last.

import { checkRank, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { integersOf, oneOf } from '../../../protocol/arguments.js';
import { indicesUpTo, type Shape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { NO_NUMBERS } from './definition.js';

export const WINDOW = {
  auto_pad: 'NOTSET',
  kernel_shape: NO_NUMBERS,
  pads: NO_NUMBERS,
  strides: NO_NUMBERS,
  dilations: NO_NUMBERS,
};

export type WindowAttrs = typeof WINDOW & { readonly ceil_mode?: number };

/** A window along one axis. */
export interface Span {
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
  /** From its first tap to its last. */
  readonly reach: number;
  /** The padding that the node states. */
  readonly before: number;
  readonly after: number;
}

export function statedSpans(kernel: Shape, { strides, dilations, pads, auto_pad }: WindowAttrs): Span[] {
  const listed = (
    name: string,
    given: readonly number[] | undefined,
    least: number,
    count = kernel.length,
  ): number[] =>
    given?.length ? integersOf(name, given, least, count) : new Array<number>(count).fill(least);
  const [steps, gaps] = [listed('strides', strides, 1), listed('dilations', dilations, 1)];
  const margins = listed('pads', auto_pad === 'VALID' ? undefined : pads, 0, 2 * kernel.length);
  return kernel.map((size, i) => ({
    size,
    stride: steps[i],
    dilation: gaps[i],
    reach: (size - 1) * gaps[i] + 1,
    before: margins[i],
    after: margins[i + kernel.length],
  }));
}

export const padsToSame = ({ auto_pad }: WindowAttrs): boolean =>
  oneOf('auto_pad', auto_pad || 'NOTSET', ['NOTSET', 'VALID', 'SAME_UPPER', 'SAME_LOWER']).startsWith('SAME');

/** An odd place goes to the end for `SAME_UPPER`, and otherwise to the start. */
export function halves(total: number, { auto_pad }: WindowAttrs): Pick<Span, 'before' | 'after'> {
  const before = (auto_pad === 'SAME_UPPER' ? Math.floor : Math.ceil)(Math.max(total, 0) / 2);
  return { before, after: total - before };
}

export interface PlacedSpan extends Span {
  readonly output: number;
  /** How far the last window reaches past the padding, when the output's size is rounded up. */
  readonly overhang: number;
}

export function spansOver(sizes: Shape, kernel: Shape, attrs: WindowAttrs): PlacedSpan[] {
  if (kernel.length !== sizes.length)
    throw invalid(`a window of ${show(kernel)} does not suit an image of ${show(sizes)}`);
  return statedSpans(kernel, attrs).map((stated, i) => {
    const { stride, reach } = stated;
    const total = Math.max((Math.ceil(sizes[i] / stride) - 1) * stride + reach - sizes[i], 0);
    const span = padsToSame(attrs) ? { ...stated, ...halves(total, attrs) } : stated;
    const room = span.before + sizes[i] + span.after - reach;
    let steps = (attrs.ceil_mode ? Math.ceil : Math.floor)(room / stride);
    // A window that would start in the padding at the end is left out.
    if (attrs.ceil_mode && steps * stride >= span.before + sizes[i]) steps--;
    if (steps < 0) throw invalid(`a window of ${show(kernel)} does not fit in an image of ${show(sizes)}`);
    return { ...span, output: steps + 1, overhang: Math.max(steps * stride - room, 0) };
  });
}

export const channelsLast = (x: Tensor): Tensor => checkRank('the input', x, 3, Infinity).moveAxis(1, -1);

export const channelsFirst = (x: Tensor): Tensor => x.moveAxis(-1, 1);

/** Folds each channel of each image, and gives [batch, channels]. */
export const overImage = (x: Tensor, fold: (x: Tensor, axes: number[]) => Tensor): Tensor =>
  fold(channelsLast(x), indicesUpTo(x.rank - 1).slice(1));

/** The place of each tap of each window along an axis, as [windows, taps]. It is negative in the padding at the start. */
export const tapsOf = ({ output, stride, size, dilation, before }: PlacedSpan): Tensor =>
  iota(output).mul(stride).sub(before).expandDims(1).add(iota(size).mul(dilation));
