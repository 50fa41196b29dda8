// What convolution and pooling share: where a window lies, and the layouts that images come in.

import { checkRank } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf, integersOf, listOf, oneOf, repeated } from '../protocol/arguments.js';
import type { Pair, Window } from '../protocol/primitives/kernels.js';
import type { Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { expandDims, moveAxis, squeeze } from './shapes.js';

/** One number for every spatial axis, or one each. */
export type Extent = number | readonly number[];

/** `'same'`, `'valid'`, a margin for every side, or a `[before, after]` pair for each axis of the input. */
export type Padding = 'same' | 'valid' | number | readonly (readonly number[])[];

/** How the output size is rounded when the padding is given in numbers. The default is `'floor'`. */
export type Rounding = 'floor' | 'round' | 'ceil';

export type DataFormat = 'NHWC' | 'NCHW';

export interface Sliding {
  readonly size: Extent;
  readonly strides: Extent;
  readonly pad: Padding;
  readonly dilations?: Extent;
  readonly rounding?: Rounding;
  readonly channelsFirst?: boolean;
}

/** A window along one axis. */
export type Line = { readonly [Field in keyof Window]: number };

function spatialMargins({ pad, channelsFirst }: Sliding, count: number): number[][] | undefined {
  if (typeof pad === 'number')
    return new Array<number[]>(count).fill([integerOf('the padding', pad, 0), pad]);
  if (typeof pad !== 'object') {
    return oneOf('the padding', pad, ['same', 'valid']) === 'same'
      ? undefined
      : new Array<number[]>(count).fill([0, 0]);
  }
  const pairs = listOf('the padding', pad, count + 2).map((pair) =>
    integersOf('each pair of the padding', pair, 0, 2),
  );
  const spatial = pairs.splice(channelsFirst ? 2 : 1, count);
  if (pairs.flat().some((margin) => margin > 0))
    throw invalid(`the padding ${show(pad)} pads the batch or the channels`);
  return spatial;
}

export function linesOf(input: Shape, sliding: Sliding): Line[] {
  const { length } = input;
  const sizes = repeated('the window size', sliding.size, length, 1);
  const strides = repeated('strides', sliding.strides, length, 1);
  const dilations = repeated('dilations', sliding.dilations ?? 1, length, 1);
  const margins = spatialMargins(sliding, length);
  const rounding = oneOf('dimRoundingMode', sliding.rounding ?? 'floor', ['floor', 'round', 'ceil']);
  const round = typeof sliding.pad === 'string' ? Math.floor : Math[rounding];
  return input.map((extent, axis) => {
    const line = { input: extent, size: sizes[axis], strides: strides[axis], dilations: dilations[axis] };
    const reach = (line.size - 1) * line.dilations + 1;
    if (!margins) {
      const output = Math.ceil(extent / line.strides);
      return { ...line, output, before: Math.max((output - 1) * line.strides + reach - extent, 0) >> 1 };
    }
    const [before, after] = margins[axis];
    const room = before + extent + after - reach;
    if (room < 0)
      throw invalid(
        `a window of ${show(sizes)} does not fit in ${show(input)} with padding ${show(sliding.pad)}`,
      );
    return { ...line, before, output: round(room / line.strides) + 1 };
  });
}

/** The window of a line that is only one place wide. */
export const lineAcross = (input: number): Line => ({
  input,
  output: input,
  size: 1,
  strides: 1,
  dilations: 1,
  before: 0,
});

export function windowOf([down, across]: readonly Line[]): Window {
  const pair = (field: keyof Line): Pair => [down[field], across[field]];
  return {
    input: pair('input'),
    output: pair('output'),
    size: pair('size'),
    strides: pair('strides'),
    dilations: pair('dilations'),
    before: pair('before'),
  };
}

/** Runs `work` on a batch of the given rank. One example without a batch axis comes back without one. */
export function withBatch(x: Tensor, rank: number, work: (batch: Tensor) => Tensor): Tensor {
  return checkRank('x', x, rank - 1, rank).rank === rank ? work(x) : squeeze(work(expandDims(x)), 0);
}

export const isChannelsFirst = (format: string, axes = 'HW'): boolean =>
  oneOf('dataFormat', format, [`N${axes}C`, `NC${axes}`]) === `NC${axes}`;

/** Runs `work` on a batch with its channels last, as the kernels want it, and gives the result in `format`. */
export function withChannelsLast(
  x: Tensor,
  format: string,
  work: (batch: Tensor) => Tensor,
  axes = 'HW',
): Tensor {
  return withBatch(x, axes.length + 2, (batch) =>
    isChannelsFirst(format, axes) ? moveAxis(work(moveAxis(batch, 1, -1)), -1, 1) : work(batch),
  );
}
