// Convolutions, pooling and the other ops on images. Most also take a single image without a batch axis.

import {
  isChannelsFirst,
  linesOf,
  type Extent,
  type Padding,
  type Rounding,
  type Sliding,
} from '../../../ops/windows.js';
import { integerOf, integersOf, shapeOf } from '../../../protocol/arguments.js';
import type { Shape } from '../../../protocol/shape.js';
import { UNKNOWN } from '../../partial-shape.js';
import { equate, type Operand } from '../operand.js';
import { over, times, type Rule, type Rules } from './rule.js';

/** The spatial axes of an op, as its `dataFormat` spells them. */
type Space = 'W' | 'HW' | 'DHW';

/** The ops differ in what they call these arguments. */
interface WindowArgs {
  readonly filterSize?: Extent;
  readonly windowShape?: Extent;
  readonly stride?: Extent;
  readonly strides?: Extent;
  readonly dilation?: Extent;
  readonly dilations?: Extent;
  readonly pad: Padding;
  readonly dimRoundingMode?: Rounding;
  readonly dataFormat?: string;
}

const channelAxis = (space: Space, { dataFormat }: { dataFormat?: string }): number =>
  dataFormat !== undefined && isChannelsFirst(dataFormat, space) ? -space.length - 1 : -1;

function slidingOf(space: Space, size: Extent, args: WindowArgs): Sliding {
  const channelsFirst = channelAxis(space, args) !== -1;
  // conv1d also takes the padding of an image of height 1.
  const hasHeight = space === 'W' && Array.isArray(args.pad) && args.pad.length === 4;
  return {
    size,
    strides: args.strides ?? args.stride ?? 1,
    dilations: args.dilations ?? args.dilation,
    pad: hasHeight ? args.pad.toSpliced(channelsFirst ? 2 : 1, 1) : args.pad,
    rounding: args.dimRoundingMode,
    channelsFirst,
  };
}

/** The shape of `x` after a window has slid over it. `filter` gives the window's size, if the arguments do not. */
function slide(space: Space, x: Operand, args: WindowArgs, filter?: Operand): Shape {
  const shape = x.shape(space.length + 1, space.length + 2);
  const first = shape.length - space.length - (channelAxis(space, args) === -1 ? 1 : 0);
  const window = filter?.ofRank(space.length + 2).slice(0, -2);
  const size = filter?.example().shape.slice(0, -2) ?? args.filterSize ?? args.windowShape!;
  // NaN carries an unknown size through the arithmetic that the ops themselves use.
  const inputs = shape.slice(first, first + space.length).map((each) => (each === UNKNOWN ? NaN : each));
  const outputs = linesOf(inputs, slidingOf(space, size, args)).map((line, i) => {
    x.suggest(first + i, (line.size - 1) * line.dilations + 1);
    const needsWindow = window?.[i] === UNKNOWN && args.pad !== 'same';
    return needsWindow || Number.isNaN(line.output) ? UNKNOWN : line.output;
  });
  return shape.toSpliced(first, space.length, ...outputs);
}

/** The input's channels may be a multiple of those that the filter takes, which makes groups. */
const convolution =
  (space: Space): Rule<WindowArgs> =>
  ([x, filter], args) => {
    const [shape, axis] = [slide(space, x, args, filter), channelAxis(space, args)];
    x.suggest(axis, filter.size(-2));
    filter.suggestLast([x.size(axis), over(x.size(axis), filter.size(-2))]);
    return [shape.with(axis, filter.size(-1))];
  };

/** It is also the rule of `separableConv2d`, which adds a pointwise filter. */
const depthwise: Rule<WindowArgs> = ([x, filter, pointwise], args) => {
  const [shape, axis] = [slide('HW', x, args, filter), channelAxis('HW', args)];
  const [channels, multiplier] = [equate([x, axis], [filter, 2]), filter.size(3)];
  if (!pointwise) return [shape.with(axis, times(channels, multiplier))];
  const [, , taken, made] = pointwise.match([1, 1, times(channels, multiplier), UNKNOWN]);
  x.suggest(axis, over(taken, multiplier));
  filter.suggestLast([over(taken, multiplier), over(taken, channels === UNKNOWN ? 1 : channels)]);
  pointwise.suggest(2, times(...filter.example().shape.slice(2)));
  return [shape.with(axis, made)];
};

/** The result's shape is given. `x` must be what a convolution would make of that. */
const transposed =
  (space: Space): Rule<WindowArgs & { outputShape: Shape }> =>
  ([x, filter], args) => {
    const shape = shapeOf(args.outputShape);
    const sizes = x.ofRank(shape.length).slice(-space.length - 1, -1);
    x.shape(space.length + 1, space.length + 2);
    filter.ofRank(space.length + 2);
    const extents = shape.slice(-space.length - 1, -1);
    const padded = linesOf(extents, slidingOf(space, 1, { pad: args.pad }));
    linesOf(extents, slidingOf(space, 1, args)).forEach(({ strides }, i) => {
      if (sizes[i] !== UNKNOWN) filter.suggest(i, Math.max(padded[i].output - (sizes[i] - 1) * strides, 1));
    });
    const lines = linesOf(extents, slidingOf(space, filter.example().shape.slice(0, -2), args));
    equate([x, -1], [filter, -1]);
    const groups = over(shape.at(-1)!, filter.size(-2));
    filter.suggestLast([shape.at(-1)!, groups]);
    x.suggestLast([shape[0], ...lines.map(({ output }) => output), groups]);
    return [shape];
  };

const depthToSpace: Rule<{ blockSize: number; dataFormat?: string }> = ([x], args) => {
  const [side, channels] = [integerOf('blockSize', args.blockSize, 1), 4 + channelAxis('HW', args)];
  const shape = x.ofRank(4);
  x.suggest(channels, side ** 2);
  return [
    shape.map((size, axis) => (axis === channels ? over(size, side ** 2) : times(size, axis ? side : 1))),
  ];
};

const changingChannels =
  (from: number, to: number): Rule =>
  ([images]) => {
    const shape = images.shape(1);
    images.suggest(-1, from);
    return [shape.with(-1, to)];
  };

const cropAndResize: Rule<{ cropSize: Shape }> = ([images, boxes, sources], { cropSize }) => {
  boxes.match([UNKNOWN, 4]);
  sources.ofRank(1);
  const count = equate([boxes, 0], [sources, 0]);
  for (const operand of [boxes, sources]) operand.suggestEmpty();
  return [[count, ...integersOf('cropSize', cropSize, 1, 2), images.ofRank(4)[3]]];
};

export const imageRules: Rules = {
  conv1d: convolution('W'),
  conv2d: convolution('HW'),
  conv3d: convolution('DHW'),
  'depthwiseConv2d separableConv2d': depthwise,
  conv2dTranspose: transposed('HW'),
  conv3dTranspose: transposed('DHW'),
  'maxPool avgPool pool': ([x], args) => [slide('HW', x, args)],
  'maxPool3d avgPool3d': ([x], args) => [slide('DHW', x, args)],
  depthToSpace,
  'image.resizeBilinear image.resizeNearestNeighbor': ([images], { size }) => [
    images.shape(3, 4).toSpliced(-3, 2, ...integersOf('the size', size, 1, 2)),
  ],
  'image.rgbToGrayscale': changingChannels(3, 1),
  'image.grayscaleToRGB': changingChannels(1, 3),
  'image.cropAndResize': cropAndResize,
};
