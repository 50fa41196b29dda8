// The `image` namespace. Images are [batch, height, width, channels], or one of them without the batch.

import { op } from '../core/op.js';
import { asFloat, asIndices, asTensor, checkRank, iota, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integersOf, numberOf, oneOf } from '../protocol/arguments.js';
import { checkLimits, sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, clipByValue, div, minimum, mul, sub } from './arithmetic.js';
import { checkedIndices } from './checks.js';
import { gather } from './gather.js';
import { toInt } from './identity.js';
import { greaterEqual, lessEqual, logicalAnd } from './logic.js';
import { sum } from './reductions.js';
import { where } from './selection.js';
import { broadcastTo, expandDims, reshape } from './shapes.js';
import { reverse, split } from './slicing.js';
import { withBatch } from './windows.js';

export * from './suppression.js';
export * from './warping.js';

const blend = (from: Tensor, to: Tensor, share: TensorLike): Tensor =>
  add(from, mul(sub(widened(to), from), share));

interface Resampling {
  readonly axis: number;
  /** Where the middle or the corner of each new pixel lies among the old. */
  readonly places: Float32Array;
  readonly alignCorners?: boolean;
  readonly halfPixelCenters?: boolean;
}

type ResizeOp = (
  images: TensorLike,
  size: readonly number[],
  alignCorners?: boolean | null,
  halfPixelCenters?: boolean | null,
) => Tensor;

function resizing(
  name: string,
  convert: (x: TensorLike) => Tensor,
  resample: (images: Tensor, how: Resampling) => Tensor,
): ResizeOp {
  return op(
    name,
    (images: TensorLike, size: readonly number[], alignCorners?: boolean, halfPixelCenters?: boolean) => {
      if (alignCorners && halfPixelCenters)
        throw invalid('alignCorners and halfPixelCenters cannot both be set');
      const sizes = integersOf('the size', size, 1, 2);
      const along = (resized: Tensor, axis: number): Tensor => {
        const [length, count] = [resized.shape[axis], sizes[axis - 1]];
        // In float32, as in TensorFlow, since rounding decides which pixel is nearest.
        const step = Math.fround(alignCorners && count > 1 ? (length - 1) / (count - 1) : length / count);
        const places = new Float32Array(count).map((_, at) => (halfPixelCenters ? at + 0.5 : at) * step);
        return resample(resized, { axis, places, alignCorners, halfPixelCenters });
      };
      return withBatch(convert(images), 4, (batch) => {
        checkLimits(batch.shape.toSpliced(1, 2, ...sizes));
        const [, height, width] = batch.shape;
        // Rows go first, as long as that does not make a larger image on the way than either end is.
        const isSwollen = sizes[0] * width > Math.max(height * width, sizes[0] * sizes[1]);
        return asTensor((isSwollen ? [2, 1] : [1, 2]).reduce(along, batch), batch.dtype);
      });
    },
  );
}

function pixelsAt(
  images: Tensor,
  axis: number,
  places: Float32Array,
  round: (place: number) => number,
): Tensor {
  const last = images.shape[axis] - 1;
  const indices = new Int32Array(places.length).map((_, at) =>
    Math.min(Math.max(round(places[at]), 0), last),
  );
  return gather(images, indices, axis);
}

/** Resizes images to `[height, width]` by blending the four nearest pixels. Whole numbers give float32. */
export const resizeBilinear = resizing(
  'resizeBilinear',
  asFloat,
  (images, { axis, places, halfPixelCenters }) => {
    const exact = places.map((place) => (halfPixelCenters ? place - 0.5 : place));
    const shares = reshape(
      exact.map((place) => place - Math.floor(place)),
      axis === 1 ? [-1, 1, 1] : [-1, 1],
    );
    return blend(pixelsAt(images, axis, exact, Math.floor), pixelsAt(images, axis, exact, Math.ceil), shares);
  },
);

/** Resizes images to `[height, width]` by taking the nearest pixel. */
export const resizeNearestNeighbor = resizing(
  'resizeNearestNeighbor',
  asTensor,
  (images, { axis, places, alignCorners }) =>
    pixelsAt(images, axis, places, alignCorners ? Math.round : Math.floor),
);

/** Mirrors images from left to right. */
export const flipLeftRight = op('flipLeftRight', (images: TensorLike): Tensor =>
  reverse(checkRank('the images', asTensor(images), 3, 4), -2),
);

function withChannels(images: Tensor, count: number): Tensor {
  if (images.shape.at(-1) === count) return images;
  throw invalid(`the last axis of shape ${show(images.shape)} must have size ${count}`);
}

/** Turns three channels into one of their luminance. */
export const rgbToGrayscale = op('rgbToGrayscale', (images: TensorLike): Tensor => {
  const colors = withChannels(asTensor(images), 3);
  return asTensor(sum(mul(colors, [0.2989, 0.587, 0.114]), -1, true), colors.dtype);
});

/** Otsu's threshold is the gray level that best parts the pixels in two. */
function otsuLevel(grays: Tensor): Tensor {
  const counts = grays.round().toInt().flatten().bincount(undefined, 256).toFloat();
  const [below, above] = [false, true].map((isAbove) => counts.cumsum(0, isAbove, isAbove));
  const [low, high] = [below, above].map((count, i) =>
    counts
      .mul(iota(256))
      .cumsum(0, i > 0, i > 0)
      .divNoNan(count),
  );
  const spreads = below.mul(above).mul(low.sub(high).square());
  return where(spreads.max().greater(0), spreads.argMax(), -1);
}

/** 255 where an image's gray, from 0 to 255, is above `threshValue * 255`, and 0 elsewhere, as int32. `'otsu'` finds the level itself. */
export const threshold = op(
  'threshold',
  (
    image: TensorLike,
    method: 'binary' | 'otsu' = 'binary',
    inverted: boolean = false,
    threshValue: number = 0.5,
  ): Tensor => {
    const pixels = checkRank('the image', widened(asFloat(image)), 3);
    const grays = pixels.shape[2] === 1 ? pixels : rgbToGrayscale(pixels);
    const isOtsu = oneOf('the method', method, ['binary', 'otsu']) === 'otsu';
    const level = isOtsu ? otsuLevel(grays) : 255 * numberOf('threshValue', threshValue);
    return (inverted ? grays.lessEqual(level) : grays.greater(level)).toInt().mul(255);
  },
);

/** Repeats one channel three times. */
export const grayscaleToRGB = op('grayscaleToRGB', (images: TensorLike): Tensor => {
  const grays = withChannels(asTensor(images), 1);
  return broadcastTo(grays, grays.shape.with(-1, 3));
});

/** Where `count` samples from one edge of each box to the other lie, along an axis of `length` pixels. */
function samplesBetween(
  from: Tensor,
  to: Tensor,
  count: number,
  length: number,
): { places: Tensor; isInside: Tensor } {
  const shares = count > 1 ? div(iota(count), count - 1) : asFloat([0.5]);
  const places = mul(add(mul(from, sub(1, shares)), mul(to, shares)), length - 1);
  // Rounding must not push the edge of a box off the edge of its image.
  const slack = 1e-6 * length;
  const isInside = logicalAnd(greaterEqual(places, -slack), lessEqual(places, length - 1 + slack));
  return { places: where(isInside, clipByValue(places, 0, length - 1), 0), isInside };
}

/**
 * Cuts boxes `[y1, x1, y2, x2]`, in shares of the image, out of the images that `boxInd` names, and resizes them.
 * It is differentiable in both the images and the boxes.
 */
export const cropAndResize = op(
  'cropAndResize',
  (
    image: TensorLike,
    boxes: TensorLike,
    boxInd: TensorLike,
    cropSize: readonly number[],
    method: 'bilinear' | 'nearest' = 'bilinear',
    extrapolationValue: number = 0,
  ): Tensor => {
    const images = checkRank('the images', asFloat(image), 4);
    const [corners, sources] = [
      widened(asFloat(boxes)),
      checkRank('boxInd', asIndices(boxInd, 'box indices'), 1),
    ];
    if (!sameShape(corners.shape, [sources.size, 4])) {
      throw invalid(
        `the boxes must have shape [${sources.size}, 4], as boxInd does, not ${show(corners.shape)}`,
      );
    }
    const [batch, height, width, channels] = images.shape;
    const [rows, columns] = integersOf('cropSize', cropSize, 1, 2);
    const [top, left, bottom, right] = split(reshape(corners, [sources.size, 1, 4]), 4, 2);
    const [down, across] = [
      samplesBetween(top, bottom, rows, height),
      samplesBetween(left, right, columns, width),
    ];
    const [y, x] = [reshape(down.places, [sources.size, rows, 1]), across.places];

    const firstRows = mul(
      reshape(checkedIndices(sources, batch, 'the box index', `${batch} images`), [sources.size, 1, 1]),
      height,
    );
    const pixels = reshape(images, [batch * height * width, channels]);
    const at = (row: Tensor, column: Tensor): Tensor =>
      gather(pixels, add(mul(add(firstRows, minimum(row, height - 1)), width), minimum(column, width - 1)));
    const blended = (): Tensor => {
      const [row, column] = [toInt(y), toInt(x)];
      const inRow = (each: Tensor): Tensor =>
        blend(at(each, column), at(each, add(column, 1)), expandDims(sub(x, column), -1));
      return blend(inRow(row), inRow(add(row, 1)), expandDims(sub(y, row), -1));
    };
    const isNearest = oneOf('the method', method, ['bilinear', 'nearest']) === 'nearest';
    const crops = isNearest ? at(toInt(add(y, 0.5)), toInt(add(x, 0.5))) : blended();
    const isInside = logicalAnd(reshape(down.isInside, y.shape), across.isInside);
    return where(
      expandDims(isInside, -1),
      asTensor(crops, images.dtype),
      numberOf('extrapolationValue', extrapolationValue),
    );
  },
);
