// ONNX's ops that sample images at places which are computed.

import { asTensor, checkRank, constant, iota, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { concat, stack } from '../../../ops/joining.js';
import { gridSample, type GridSampleOptions } from '../../../ops/warping.js';
import { oneOf, shapeOf } from '../../../protocol/arguments.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Read } from '../../foreign-op.js';
import { indicesOf, numbersOf } from '../../shapes/known.js';
import { define, inFloat32, NO_TEXT, type Attrs, type OnnxOps } from './definition.js';
import { channelsFirst, channelsLast } from './windows.js';

const MODES: Readonly<Record<string, GridSampleOptions['mode']>> = { linear: 'bilinear', cubic: 'bicubic' };

function affineGrid([theta, size]: readonly Tensor[], { align_corners }: { align_corners: number }): Tensor {
  const [batch, , ...sizes] = shapeOf(numbersOf('the size', size));
  const shares = sizes.map((length, axis) => {
    const steps = asTensor(iota(length), theta.dtype);
    const line = (
      align_corners ? steps.mul(2 / Math.max(length - 1, 1)) : steps.add(0.5).mul(2 / length)
    ).sub(1);
    return line.reshape(sizes.slice(axis).map((_, i) => (i === 0 ? length : 1))).broadcastTo(sizes);
  });
  const points = stack([...shares.reverse(), constant(shares[0], 1)], -1).reshape([
    sizeOf(sizes),
    sizes.length + 1,
  ]);
  return points.matMul(theta, false, true).reshape([batch, ...sizes, sizes.length]);
}

const ROI_ALIGN = {
  mode: 'avg',
  coordinate_transformation_mode: NO_TEXT,
  output_height: 1,
  output_width: 1,
  sampling_ratio: 0,
  spatial_scale: 1,
};

/** The boxes along one axis. */
interface Sides {
  readonly start: Tensor;
  readonly bins: number;
  readonly binSize: Tensor;
  /** How many samples each bin has. */
  readonly count: Tensor;
}

/** Down, and then across. */
function sidesOf(boxes: Tensor, attrs: Attrs<typeof ROI_ALIGN>): Sides[] {
  const { opset, coordinate_transformation_mode: mode = opset < 16 ? 'output_half_pixel' : 'half_pixel' } =
    attrs;
  const isShifted =
    oneOf('coordinate_transformation_mode', mode, ['half_pixel', 'output_half_pixel']) === 'half_pixel';
  const [left, top, right, bottom] = widened(boxes)
    .mul(attrs.spatial_scale)
    .sub(isShifted ? 0.5 : 0)
    .reshape([-1, 4, 1, 1])
    .unstack(1);
  return (
    [
      [top, bottom, attrs.output_height],
      [left, right, attrs.output_width],
    ] as const
  ).map(([start, end, bins]) => {
    const binSize = (isShifted ? end.sub(start) : end.sub(start).maximum(1)).div(bins);
    return {
      start,
      bins,
      binSize,
      count: attrs.sampling_ratio > 0 ? constant(start, attrs.sampling_ratio) : binSize.ceil().maximum(0),
    };
  });
}

/** The two pixels around each of `most` samples of each bin, as [boxes, bins, taps]: their places, their weights, and whether the bin has that sample. */
function tapsAlong({ start, bins, binSize, count }: Sides, size: number, most: number): Tensor[] {
  const places = iota(most)
    .add(0.5)
    .div(count.maximum(1))
    .add(iota(bins).expandDims(1))
    .mul(binSize)
    .add(start);
  const [held, isUsed] = [places.clipByValue(0, size - 1), iota(most).less(count).broadcastTo(places.shape)];
  const [low, counts] = [
    held.floor(),
    places.greaterEqual(-1).logicalAnd(places.lessEqual(size)).logicalAnd(isUsed),
  ];
  const share = held.sub(low);
  return [
    concat([low, low.add(1).minimum(size - 1)], 2).toInt(),
    concat([share.neg().add(1).where(counts, 0), share.where(counts, 0)], 2),
    concat([isUsed, isUsed], 2),
  ];
}

function roiAlign([x, boxes, images]: readonly Tensor[], attrs: Attrs<typeof ROI_ALIGN>, read: Read): Tensor {
  const [batch, channels, height, width] = checkRank('the input', x, 4).shape;
  const sides = sidesOf(boxes, attrs);
  const [down, across] = sides.map((side, i) => {
    const most = attrs.sampling_ratio > 0 ? attrs.sampling_ratio : Math.max(Number(read[i][0]), 1);
    const shape = i === 0 ? [side.bins, 1, 2 * most, 1] : [1, side.bins, 1, 2 * most];
    return tapsAlong(side, x.shape[i + 2], most).map((each) => each.reshape([boxes.shape[0], ...shape]));
  });
  const places = indicesOf(images)
    .reshape([-1, 1, 1, 1, 1])
    .mul(height)
    .add(down[0])
    .mul(width)
    .add(across[0]);
  const terms = channelsLast(x)
    .reshape([batch * height * width, channels])
    .gather(places)
    .mul(down[1].mul(across[1]).expandDims(-1));
  const counts = sides[0].count.mul(sides[1].count).expandDims(-1);
  if (oneOf('the mode', attrs.mode, ['avg', 'max']) === 'avg')
    return channelsFirst(terms.sum([3, 4]).div(counts.maximum(1)));
  return channelsFirst(
    terms
      .where(down[2].logicalAnd(across[2]).expandDims(-1), -Infinity)
      .max([3, 4])
      .where(counts.greater(0), 0),
  );
}

export const samplingOps: OnnxOps = {
  GridSample: define(
    2,
    { mode: 'linear', padding_mode: 'zeros', align_corners: 0 },
    ([x, grid], { mode, padding_mode, align_corners }) => {
      const options = {
        mode: MODES[mode] ?? mode,
        paddingMode: padding_mode,
        alignCorners: align_corners > 0,
      };
      return channelsFirst(gridSample(channelsLast(x), grid, options as GridSampleOptions));
    },
  ),
  AffineGrid: inFloat32(define(2, { align_corners: 0 }, affineGrid)),
  RoiAlign: inFloat32(
    define(3, ROI_ALIGN, roiAlign, {
      // Without a ratio, the largest box decides how many samples are computed.
      reads: ([, boxes], attrs) =>
        attrs.sampling_ratio > 0 ? [] : sidesOf(boxes, attrs).map(({ count }) => count.max()),
    }),
  ),
};
