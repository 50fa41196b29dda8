// Kernels that slide a window over images of shape [batch, height, width, channels], four channels at a time.

import { addProducts, addQuotients, addScaled, divide, fill } from './arrays';
import { Sliding } from './codes';
import { addToDoubles } from './doubles';
import { all, allInts, at, lanes, storeSome, where } from './vector';

@unmanaged
export class Axis {
  input: i32;
  output: i32;
  size: i32;
  stride: i32;
  dilation: i32;
  before: i32;
}

export function originOf(axis: Axis, output: i32): i32 {
  return output * axis.stride - axis.before;
}

/** The taps of a window that fall on the image, not on its padding, are from this one up to `endTap`. */
export function firstTap(axis: Axis, origin: i32): i32 {
  return origin >= 0 ? 0 : (axis.dilation - 1 - origin) / axis.dilation;
}

export function endTap(axis: Axis, origin: i32): i32 {
  const room = max(axis.input - origin, 0);
  return room > (axis.size - 1) * axis.dilation ? axis.size : (room + axis.dilation - 1) / axis.dilation;
}

/** A unit is a row of the output. The first of equal values wins, and a NaN spreads. */
export function maxPool(
  first: i32,
  end: i32,
  y: Axis,
  x: Axis,
  channels: i32,
  images: usize,
  output: usize,
  winners: usize,
): void {
  for (let row = first; row < end; row++) {
    const top = originOf(y, row % y.output);
    const rows = endTap(y, top) - firstTap(y, top);
    const firstRow =
      (row / y.output) * y.input + max(0, min(top + firstTap(y, top) * y.dilation, y.input - 1));
    for (let column = 0; column < x.output; column++) {
      const left = originOf(x, column);
      const columns = endTap(x, left) - firstTap(x, left);
      const corner = firstRow * x.input + max(0, min(left + firstTap(x, left) * x.dilation, x.input - 1));
      for (let channel = 0; channel < channels; channel += 4) {
        let best = all(-Infinity);
        let bestAt = allInts(corner * channels + channel);
        for (let i = 0; i < rows; i++) {
          let index = (corner + i * y.dilation * x.input) * channels + channel;
          for (let j = 0; j < columns; j++, index += x.dilation * channels) {
            const values = v128.load(at(images, index));
            const wins = v128.or(f32x4.gt(values, best), f32x4.ne(values, values));
            best = where(wins, values, best);
            bestAt = where(wins, allInts(index), bestAt);
          }
        }
        const index = (row * x.output + column) * channels + channel;
        inline.always(storeSome(at(output, index), channels - channel, best));
        inline.always(storeSome(at(winners, index), channels - channel, i32x4.add(bestAt, lanes())));
      }
    }
  }
}

/** A unit is an image. With `inDoubles`, that is what the output holds. */
export function maxPoolGrad(
  first: i32,
  end: i32,
  pooledSize: i32,
  imageSize: i32,
  dy: usize,
  winners: usize,
  output: usize,
  inDoubles: bool,
): void {
  const words = inDoubles ? 2 : 1;
  for (let image = first; image < end; image++) {
    fill(at(output, image * imageSize * words), all(0), imageSize * words);
    for (let i = image * pooledSize; i < (image + 1) * pooledSize; i++) {
      const to = at(output, load<i32>(at(winners, i)) * words);
      if (inDoubles) store<f64>(to, load<f64>(to) + load<f32>(at(dy, i)));
      else store<f32>(to, load<f32>(to) + load<f32>(at(dy, i)));
    }
  }
}

/**
 * Average pooling, its gradient, and those of depthwise convolution. Each ties a pixel of `pooled` to the pixels of `images`
 * under its window, and they differ in which of the three arrays is the sum. A unit is `pixelsPerUnit` pixels of `pooled`:
 * whole images where those are written. For the filter's gradient, each unit sums into a filter of its own.
 * With `inDoubles`, which only pooling takes, the sum is an array of doubles.
 */
export function slide(
  first: i32,
  end: i32,
  y: Axis,
  x: Axis,
  channels: i32,
  images: usize,
  pooled: usize,
  filters: usize,
  form: Sliding,
  pixels: i32,
  pixelsPerUnit: i32,
  inDoubles: bool,
): void {
  // How many words a pixel of each array takes.
  const imageStep = inDoubles && form == Sliding.AvgPoolGrad ? 2 * channels : channels;
  const pooledStep = inDoubles && form == Sliding.AvgPool ? 2 * channels : channels;
  const imageSize = y.input * x.input * imageStep;
  const filterSize = y.size * x.size * channels;
  for (let unit = first; unit < end; unit++) {
    let index = unit * pixelsPerUnit;
    const last = min(index + pixelsPerUnit, pixels);
    const filter = form == Sliding.Conv2DFilterGrad ? at(filters, unit * filterSize) : filters;
    if (form == Sliding.Conv2DFilterGrad) fill(filter, all(0), filterSize);
    else if (form == Sliding.AvgPool)
      fill(at(pooled, index * pooledStep), all(0), (last - index) * pooledStep);
    else fill(at(images, unit * imageSize), all(0), imageSize);

    for (let row = index / x.output; index < last; row++) {
      const image = at(images, (row / y.output) * imageSize);
      const top = originOf(y, row % y.output);
      for (const rowEnd = min((row + 1) * x.output, last); index < rowEnd; index++) {
        const left = originOf(x, index - row * x.output);
        const pixel = at(pooled, index * pooledStep);
        visitWindow(form, y, x, top, left, channels, image, imageStep, pixel, filter, inDoubles);
      }
    }
  }
}

function visitWindow(
  form: Sliding,
  y: Axis,
  x: Axis,
  top: i32,
  left: i32,
  channels: i32,
  image: usize,
  imageStep: i32,
  pixel: usize,
  filter: usize,
  inDoubles: bool,
): void {
  const firstRow = firstTap(y, top);
  const endRow = endTap(y, top);
  const firstColumn = firstTap(x, left);
  const endColumn = endTap(x, left);
  const taps = max((endRow - firstRow) * (endColumn - firstColumn), 1);
  for (let i = firstRow; i < endRow; i++) {
    for (let j = firstColumn; j < endColumn; j++) {
      const under = at(image, ((top + i * y.dilation) * x.input + left + j * x.dilation) * imageStep);
      const weights = at(filter, (i * x.size + j) * channels);
      if (form == Sliding.Conv2DInputGrad) addProducts(under, pixel, weights, channels);
      else if (form == Sliding.Conv2DFilterGrad) addProducts(weights, under, pixel, channels);
      else if (inDoubles && form == Sliding.AvgPool) addToDoubles(pixel, under, 1.0 / taps, channels);
      else if (inDoubles) addToDoubles(under, pixel, 1.0 / taps, channels);
      else if (form == Sliding.AvgPool) addScaled(pixel, under, all(1), channels);
      else addQuotients(under, pixel, all(<f32>taps), channels);
    }
  }
  if (form == Sliding.AvgPool && !inDoubles) divide(pixel, all(<f32>taps), channels);
}
