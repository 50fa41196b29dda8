// TensorFlow's ways to resize an image.

import { asTensor, checkRank } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { gather, mul, reshape, sum } from '../../../ops/chainable.js';
import { cropAndResize, resizeBilinear, resizeNearestNeighbor } from '../../../ops/image.js';
import { pair, whole } from '../../../protocol/fields.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { show } from '../../../protocol/status.js';
import { always, notSupported } from '../../foreign-op.js';
import { numbersOf } from '../../shapes/known.js';
import { define, type TfAttributes, type TfOp, type TfOps } from './definition.js';

/** The old pixels that a new one is blended from, each with its weight. */
type Blend = [index: number, weight: number][];
type Blender = (
  place: number,
  axis: { readonly old: number; readonly size: number; readonly index: number },
) => Blend;

const { abs, ceil, floor, fround, max, min, PI, sin } = Math;
const float32 = always('float32');

/** The page computes the weights of each new row and column, so their number needs a limit. */
const LONGEST_SIDE = 2 ** 16;

const sizeOf = (size: Tensor): readonly number[] =>
  pair(whole(1, LONGEST_SIDE))('the size', numbersOf('the size', size) as never);

function resample(images: Tensor, size: Tensor, blender: Blender): Tensor {
  return sizeOf(size).reduce(
    (x, count, index) => {
      const old = x.shape[index + 1];
      const blends = indicesUpTo(count).map((place) => blender(place, { old, size: count, index }));
      const taps = indicesUpTo(blends.reduce((most, { length }) => max(most, length), 0));
      const pixels = blends.map((blend) => taps.map((tap) => min(max(blend[tap]?.[0] ?? 0, 0), old - 1)));
      const weights = blends.map((blend) => taps.map((tap) => blend[tap]?.[1] ?? 0));
      const shape = [count, taps.length, ...(index === 0 ? [1, 1] : [1])];
      return sum(mul(gather(x, pixels, index + 1), reshape(weights, shape)), index + 2);
    },
    checkRank('the images', asTensor(images, 'float32'), 4),
  );
}

const from = (first: number, last: number): number[] => indicesUpTo(last - first + 1).map((i) => first + i);

function normalized(blend: Blend): Blend {
  const total = blend.reduce((all, [, weight]) => all + weight, 0);
  return blend.map(([index, weight]) => [index, abs(total) < 1e-35 ? 0 : weight / total]);
}

const stepOf = (old: number, size: number, { align_corners }: TfAttributes): number =>
  fround(align_corners && size > 1 ? (old - 1) / (size - 1) : old / size);

const cubic = (a: number, x: number): number =>
  x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;

/** TensorFlow reads its weights from a table with this many steps to a pixel. */
const CUBIC_STEPS = 1024;

const bicubic =
  (attrs: TfAttributes): Blender =>
  (place, { old, size }) => {
    const [step, isCentered] = [stepOf(old, size, attrs), attrs.half_pixel_centers];
    const exact = isCentered ? fround(fround((place + 0.5) * step) - 0.5) : fround(place * step);
    const rounded = Math.round(exact * CUBIC_STEPS) / CUBIC_STEPS;
    const blend = from(floor(exact) - 1, floor(exact) + 2).map((index): Blend[0] => [
      index,
      cubic(isCentered ? -0.5 : -0.75, abs(index - rounded)),
    ]);
    return isCentered ? normalized(blend.filter(([index]) => index >= 0 && index < old)) : blend;
  };

const area =
  (attrs: TfAttributes): Blender =>
  (place, { old, size }) => {
    const step = stepOf(old, size, attrs);
    const [start, end] = [fround(place * step), fround((place + 1) * step)];
    return from(floor(start), ceil(end) - 1).map((index) => [
      index,
      (min(index + 1, end) - max(index, start)) / step,
    ]);
  };

const lanczos =
  (radius: number) =>
  (x: number): number =>
    x > radius ? 0 : x <= 1e-3 ? 1 : (radius * sin(PI * x) * sin((PI * x) / radius)) / (PI * x) ** 2;

/** Mitchell and Netravali's filter, with both of its parameters at a third. */
const mitchell = (x: number): number =>
  x >= 2 ? 0 : x >= 1 ? (((-7 / 18) * x + 2) * x - 10 / 3) * x + 16 / 9 : ((7 / 6) * x - 2) * x * x + 8 / 9;

const FILTERS = new Map<unknown, [radius: number, weightAt: (distance: number) => number]>([
  ['lanczos1', [1, lanczos(1)]],
  ['lanczos3', [3, lanczos(3)]],
  ['lanczos5', [5, lanczos(5)]],
  ['gaussian', [1.5, (x) => (x >= 1.5 ? 0 : Math.exp(-2 * x * x))]],
  ['box', [1, (x) => (x < 0.5 ? 1 : x === 0.5 ? 0.5 : 0)]],
  ['triangle', [1, (x) => max(1 - x, 0)]],
  ['keyscubic', [2, (x) => cubic(-0.5, x)]],
  ['mitchellcubic', [2, mitchell]],
]);

function scaleAndTranslate(
  [images, size, scale, translation]: readonly Tensor[],
  attrs: TfAttributes,
): Tensor {
  const { kernel_type = 'lanczos3', antialias = true } = attrs;
  const [radius, weightAt] = FILTERS.get(kernel_type) ?? [];
  if (!radius || !weightAt) throw notSupported(`the filter ${show(kernel_type)}`);
  const [scales, shifts] = [numbersOf('the scale', scale), numbersOf('the translation', translation)];
  return resample(images, size, (place, { old, index }) => {
    const step = fround(1 / scales[index]);
    const [center, spread] = [fround((place + 0.5 - shifts[index]) * step), antialias ? max(step, 1) : 1];
    if (!(center >= 0 && center <= old)) return [];
    const [first, last] = [ceil(center - radius * spread - 0.5), floor(center + radius * spread - 0.5)];
    const pixels = from(min(max(first, 0), old - 1), min(max(last, 0), old - 1));
    return normalized(pixels.map((pixel) => [pixel, weightAt(abs(pixel + 0.5 - center) / spread)]));
  });
}

const resizing =
  (resize: typeof resizeBilinear, dtype?: 'float32'): TfOp['run'] =>
  ([images, size], { align_corners, half_pixel_centers }) =>
    resize(asTensor(images, dtype), sizeOf(size), align_corners, half_pixel_centers);

export const imageOps: TfOps = {
  ResizeBilinear: define(2, resizing(resizeBilinear, 'float32'), float32),
  ResizeNearestNeighbor: define(2, resizing(resizeNearestNeighbor)),
  ResizeBicubic: define(2, ([images, size], attrs) => resample(images, size, bicubic(attrs)), float32),
  ResizeArea: define(2, ([images, size], attrs) => resample(images, size, area(attrs)), float32),
  ScaleAndTranslate: define(4, scaleAndTranslate, float32),
  CropAndResize: define(
    4,
    ([images, boxes, indices, size], { method, extrapolation_value }) =>
      cropAndResize(
        asTensor(images, 'float32'),
        boxes,
        indices,
        sizeOf(size),
        method as 'bilinear',
        extrapolation_value as number,
      ),
    float32,
  ),
};
