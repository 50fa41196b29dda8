// Depthwise convolution, four channels at a time. Its gradients are in windows.ts.

import { Finish, finished } from './finish';
import { all, at, mulAdd, storeSome } from './vector';
import { Axis, endTap, firstTap, originOf } from './windows';

/** A unit is a row of the output. The sums of sixteen channels stay in registers for the whole window. */
export function convolveDepthwise(
  first: i32,
  end: i32,
  y: Axis,
  x: Axis,
  channels: i32,
  images: usize,
  output: usize,
  filter: usize,
  finish: Finish,
): void {
  for (let row = first; row < end; row++) {
    const top = originOf(y, row % y.output);
    const firstRow = firstTap(y, top);
    const rows = endTap(y, top) - firstRow;
    const line = (row / y.output) * y.input + top + firstRow * y.dilation;
    for (let column = 0; column < x.output; column++) {
      const left = originOf(x, column);
      const firstColumn = firstTap(x, left);
      const columns = endTap(x, left) - firstColumn;
      const corner = at(images, (line * x.input + left + firstColumn * x.dilation) * channels);
      const pixel = at(output, (row * x.output + column) * channels);
      if (y.size == 3 && x.size == 3 && rows == 3 && columns == 3) {
        const whole = (x.input - 1 - 2 * x.dilation - left) / x.stride + 1;
        const count = min(min(whole, x.output - column), PIXELS_PER_RUN);
        slideNineTaps(corner, filter, pixel, count, channels, y, x, finish);
        column += count - 1;
        continue;
      }
      sumWindow(
        corner,
        at(filter, (firstRow * x.size + firstColumn) * channels),
        pixel,
        columns > 0 ? rows : 0,
        columns,
        channels,
        y,
        x,
        finish,
      );
    }
  }
}

/** Few enough that their cache lines are still there when the next four channels need them. */
const PIXELS_PER_RUN = 16;

/** The usual filter, of 3 x 3, over `count` windows that touch no padding. Four channels of it stay in registers. */
function slideNineTaps(
  corner: usize,
  filter: usize,
  pixel: usize,
  count: i32,
  channels: i32,
  y: Axis,
  x: Axis,
  finish: Finish,
): void {
  const step = at(0, channels);
  const across = step * x.dilation;
  const down = step * x.input * y.dilation;
  const stride = step * x.stride;
  const scales = finish.scales;
  const shifts = finish.shifts;
  const low = all(finish.low);
  const high = all(finish.high);
  for (let channel = 0; channel < channels; channel += 4) {
    const taps = at(filter, channel);
    const w0 = v128.load(taps), w1 = v128.load(taps + step), w2 = v128.load(taps + 2 * step); // prettier-ignore
    const w3 = v128.load(taps + 3 * step), w4 = v128.load(taps + 4 * step), w5 = v128.load(taps + 5 * step); // prettier-ignore
    const w6 = v128.load(taps + 6 * step), w7 = v128.load(taps + 7 * step), w8 = v128.load(taps + 8 * step); // prettier-ignore
    let under = at(corner, channel);
    for (let to = at(pixel, channel), end = to + count * step; to < end; to += step, under += stride) {
      let sums = inline.always(addThreeTaps(all(0), under, across, w0, w1, w2));
      sums = inline.always(addThreeTaps(sums, under + down, across, w3, w4, w5));
      sums = inline.always(addThreeTaps(sums, under + 2 * down, across, w6, w7, w8));
      inline.always(storeSome(to, channels - channel, finished(sums, scales, shifts, channel, low, high)));
    }
  }
}

function addThreeTaps(sums: v128, under: usize, across: usize, first: v128, second: v128, third: v128): v128 {
  const two = mulAdd(v128.load(under + across), second, mulAdd(v128.load(under), first, sums));
  return mulAdd(v128.load(under + 2 * across), third, two);
}

function sumWindow(
  corner: usize,
  filter: usize,
  pixel: usize,
  rows: i32,
  columns: i32,
  channels: i32,
  y: Axis,
  x: Axis,
  finish: Finish,
): void {
  const tapStep = at(0, channels);
  const pixelStep = tapStep * x.dilation;
  const rowSkip = tapStep * x.input * y.dilation - pixelStep * columns;
  const tapSkip = tapStep * (x.size - columns);
  const scales = finish.scales;
  const shifts = finish.shifts;
  const low = all(finish.low);
  const high = all(finish.high);
  let channel = 0;
  for (; channel + 16 <= channels; channel += 16) {
    let a = all(0), b = a, c = a, d = a; // prettier-ignore
    let under = at(corner, channel);
    let weights = at(filter, channel);
    for (let i = rows; i > 0; i--, under += rowSkip, weights += tapSkip) {
      let j = columns;
      do {
        a = mulAdd(v128.load(under), v128.load(weights), a);
        b = mulAdd(v128.load(under, 16), v128.load(weights, 16), b);
        c = mulAdd(v128.load(under, 32), v128.load(weights, 32), c);
        d = mulAdd(v128.load(under, 48), v128.load(weights, 48), d);
        under += pixelStep;
        weights += tapStep;
      } while (--j);
    }
    const to = at(pixel, channel);
    v128.store(to, finished(a, scales, shifts, channel, low, high));
    v128.store(to, finished(b, scales, shifts, channel + 4, low, high), 16);
    v128.store(to, finished(c, scales, shifts, channel + 8, low, high), 32);
    v128.store(to, finished(d, scales, shifts, channel + 12, low, high), 48);
  }
  for (; channel < channels; channel += 4) {
    let sums = all(0);
    let under = at(corner, channel);
    let weights = at(filter, channel);
    for (let i = rows; i > 0; i--, under += rowSkip, weights += tapSkip) {
      for (let j = columns; j > 0; j--, under += pixelStep, weights += tapStep)
        sums = mulAdd(v128.load(under), v128.load(weights), sums);
    }
    storeSome(at(pixel, channel), channels - channel, finished(sums, scales, shifts, channel, low, high));
  }
}
