// Samples images at places that are computed, for the `image` namespace.

import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, iota, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integersOf, listOf, numberOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { addN } from './joining.js';

/** The pixels around a place along one axis, each with its weight. */
type Taps = (readonly [pixel: Tensor, weight?: Tensor])[];

/** Keys's cubic, with PyTorch's -0.75, within one pixel and from one to two. */
const nearCubic = (d: Tensor): Tensor => d.mul(1.25).sub(2.25).mul(d.square()).add(1);
const farCubic = (d: Tensor): Tensor => d.sub(5).mul(d).add(8).mul(d).sub(4).mul(-0.75);

function tapsAround(place: Tensor, isCubic: boolean): Taps {
  const pixel = place.floor();
  const [after, before] = [place.sub(pixel), pixel.add(1).sub(place)];
  const weights = isCubic
    ? [farCubic(after.add(1)), nearCubic(after), nearCubic(before), farCubic(before.add(1))]
    : [before, after];
  return weights.map((weight, i) => [pixel.add(i - Number(isCubic)), weight]);
}

/** There are taps for each axis between the batch and the channels, and all broadcast together. A pixel outside the image is `fill`. */
function sampled(images: Tensor, axes: readonly Taps[], fill: TensorLike): Tensor {
  const [batch, ...sizes] = images.shape.slice(0, -1);
  const pixels = widened(images).reshape([batch, sizeOf(sizes), images.shape.at(-1)!]);
  const corners = axes.reduce<Taps[]>(
    (found, taps) => found.flatMap((corner) => taps.map((tap) => [...corner, tap])),
    [[]],
  );
  const terms = corners.map((corner) => {
    const isInside = corner
      .map(([at], axis) => at.greaterEqual(0).logicalAnd(at.less(sizes[axis])))
      .reduce((a, b) => a.logicalAnd(b));
    const places = corner
      .map(([at]) => at.toInt())
      .reduce((place, at, axis) => place.mul(sizes[axis]).add(at))
      .where(isInside, 0);
    const values = pixels
      .gather(places.broadcastTo(places.shape.with(0, batch)), 1, 1)
      .where(isInside.expandDims(-1), fill);
    return corner[0][1]
      ? values.mul(
          corner
            .map(([, weight]) => weight!)
            .reduce((a, b) => b.mul(a))
            .expandDims(-1),
        )
      : values;
  });
  return asTensor(addN(terms), images.dtype);
}

/** Folds places back and forth between two mirrors. */
function reflected(place: Tensor, low: number, high: number): Tensor {
  if (high === low) return place.zerosLike();
  const distance = place.sub(low).mod(2 * (high - low));
  return distance.minimum(distance.neg().add(2 * (high - low))).add(low);
}

export interface GridSampleOptions {
  /** The default is `'bilinear'`. */
  readonly mode?: 'bilinear' | 'nearest' | 'bicubic';
  /** What lies outside the image. The default is `'zeros'`. */
  readonly paddingMode?: 'zeros' | 'border' | 'reflection';
  /** Puts -1 and 1 at the middles of the corner pixels, and not at their outer edges. */
  readonly alignCorners?: boolean;
}

/** Samples images at a `grid` of shape [batch, rows, columns, 2], whose x and y run from -1 to 1. Volumes take a grid with layers and a z. It is differentiable in both. */
export const gridSample = op(
  'gridSample',
  (images: TensorLike, grid: TensorLike, options?: GridSampleOptions): Tensor => {
    const {
      mode = 'bilinear',
      paddingMode = 'zeros',
      alignCorners,
    } = optionsOf(options, ['mode', 'paddingMode', 'alignCorners']);
    oneOf('the mode', mode, ['bilinear', 'nearest', 'bicubic']);
    oneOf('paddingMode', paddingMode, ['zeros', 'border', 'reflection']);
    const [pictures, points] = [checkRank('the images', asFloat(images), 4, 5), widened(asFloat(grid))];
    const count = checkRank('the grid', points, pictures.rank).rank - 2;
    if (points.shape[0] !== pictures.shape[0] || points.shape.at(-1) !== count)
      throw invalid(
        `the grid must have shape [${pictures.shape[0]}, ${count > 2 ? 'layers, ' : ''}rows, columns, ${count}], not ${show(points.shape)}`,
      );
    const axes = points.unstack(-1).map((share, i): Taps => {
      const [size, margin] = [pictures.shape[count - i], alignCorners ? 0 : 0.5];
      const place = share
        .add(1)
        .mul((size - 1) / 2 + margin)
        .sub(margin);
      const padded = (at: Tensor): Tensor =>
        paddingMode === 'zeros'
          ? at
          : (paddingMode === 'border' ? at : reflected(at, -margin, size - 1 + margin)).clipByValue(
              0,
              size - 1,
            );
      if (mode === 'bicubic')
        return tapsAround(place, true).map(([pixel, weight]) => [padded(pixel), weight]);
      return mode === 'nearest' ? [[padded(place).round()]] : tapsAround(padded(place), false);
    });
    return sampled(pictures, axes.reverse(), 0);
  },
);

const roundedUp = (place: Tensor): Tensor => place.add(0.5).floor();

/** TensorFlow's ways to bring a place into an axis of this size. */
const FILL_MODES = {
  constant: (place: Tensor): Tensor => place,
  nearest: (place: Tensor, size: number): Tensor => place.clipByValue(0, size - 1),
  reflect: (place: Tensor, size: number): Tensor =>
    reflected(place, -0.5, size - 0.5).clipByValue(0, size - 1),
  wrap(place: Tensor, size: number): Tensor {
    const turns = place
      .abs()
      .div(Math.max(size - 1, 1))
      .floor();
    const shift = turns.add(1).where(place.less(0), turns.neg().where(place.greater(size - 1), 0));
    return place.add(shift.mul(size)).clipByValue(0, size - 1);
  },
};

/** Each row `[a0, a1, a2, b0, b1, b2, c0, c1]` takes the pixel at x and y from `(a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1)`. */
export const transform = op(
  'transform',
  (
    image: TensorLike,
    transforms: TensorLike,
    interpolation: 'nearest' | 'bilinear' = 'nearest',
    fillMode: keyof typeof FILL_MODES = 'constant',
    fillValue: number = 0,
    outputShape?: readonly number[],
  ): Tensor => {
    const [images, rows] = [
      checkRank('the images', asFloat(image), 4),
      checkRank('the transforms', widened(asFloat(transforms)), 2),
    ];
    if (rows.shape[1] !== 8 || ![1, images.shape[0]].includes(rows.shape[0]))
      throw invalid(
        `the transforms must have shape [1, 8] or [${images.shape[0]}, 8], not ${show(rows.shape)}`,
      );
    const [height, width] = integersOf('outputShape', outputShape ?? images.shape.slice(1, 3), 0, 2);
    const factors = rows.reshape([-1, 1, 1, 8]).unstack(3);
    const [x, y, scale] = [0, 3, 6].map((i) =>
      factors[i]
        .mul(iota(width))
        .add(factors[i + 1].mul(iota(height).expandDims(1)))
        .add(factors[i + 2] ?? 1),
    );
    const bring = FILL_MODES[oneOf('fillMode', fillMode, Object.keys(FILL_MODES)) as typeof fillMode];
    const isNearest = oneOf('the interpolation', interpolation, ['nearest', 'bilinear']) === 'nearest';
    const [down, across] = [y, x].map((each, i): Taps => {
      const place = bring(each.divNoNan(scale), images.shape[i + 1]).where(scale.notEqual(0), -2);
      return isNearest ? [[roundedUp(place.abs()).mul(place.sign())]] : tapsAround(place, false);
    });
    return sampled(images, [down, across], numberOf('fillValue', fillValue));
  },
);

/** Turns images anticlockwise about `center`, which is in shares of their width and height. `fillValue` may be red, green and blue. */
export const rotateWithOffset = op(
  'rotateWithOffset',
  (
    image: TensorLike,
    radians: number,
    fillValue: number | readonly number[] = 0,
    center: number | readonly number[] = 0.5,
  ): Tensor => {
    const images = checkRank('the images', asTensor(image), 4);
    const [, height, width, channels] = images.shape;
    const [left, top] = listOf('the center', typeof center === 'number' ? [center, center] : center, 2).map(
      (share, i) => finiteOf('the center', share) * [width, height][i],
    );
    const [x, y] = [
      iota(width).toFloat().sub(left).reshape([1, 1, -1]),
      iota(height).toFloat().sub(top).reshape([1, -1, 1]),
    ];
    const [cos, sin] = [Math.cos(finiteOf('radians', radians)), Math.sin(radians)];
    const [row, column] = [x.mul(sin).add(y.mul(cos)).add(top), x.mul(cos).sub(y.mul(sin)).add(left)].map(
      roundedUp,
    );
    const fill =
      typeof fillValue === 'number'
        ? fillValue
        : [...listOf('fillValue', fillValue, 3), 255].slice(0, channels);
    return sampled(images, [[[row]], [[column]]], fill);
  },
);
