// ONNX's Resize. It goes one axis at a time, and the page works out which places each result blends.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { addN } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { axesOf, oneOf, shapeOf } from '../../../protocol/arguments.js';
import { isWide } from '../../../protocol/dtype.js';
import { indicesUpTo, sizeOf, type Shape } from '../../../protocol/shape.js';
import { GradwireError, invalid } from '../../../protocol/status.js';
import { numbersOf } from '../../shapes/known.js';
import { define, NO_NUMBERS, type OnnxOps } from './definition.js';
import { channelsFirst } from './windows.js';

const RESIZE = {
  mode: 'nearest',
  coordinate_transformation_mode: 'half_pixel',
  nearest_mode: 'round_prefer_floor',
  keep_aspect_ratio_policy: 'stretch',
  cubic_coeff_a: -0.75,
  antialias: 0,
  exclude_outside: 0,
  extrapolation_value: 0,
  axes: NO_NUMBERS,
};

type ResizeAttrs = typeof RESIZE;

const LONGEST = 2 ** 22;

interface Stretch {
  readonly from: number;
  readonly to: number;
  /** `from * scale` may have a fraction, which `to` has lost. */
  readonly scale: number;
  /** The part of the axis that `tf_crop_and_resize` takes, in shares of it. */
  readonly start: number;
  readonly end: number;
}

const halfPixel = (at: number, { scale }: Stretch): number => (at + 0.5) / scale - 0.5;

/** Where a place of the result lies in the input. */
const COORDINATES = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (at, axis) => halfPixel(at, axis) + (axis.from - axis.to / axis.scale) / 2,
  pytorch_half_pixel: (at, axis) => (axis.to > 1 ? halfPixel(at, axis) : 0),
  tf_half_pixel_for_nn: (at, { scale }) => (at + 0.5) / scale,
  asymmetric: (at, { scale }) => at / scale,
  align_corners: (at, { from, to, scale }) => (to > 1 ? (at * (from - 1)) / (from * scale - 1) : 0),
  tf_crop_and_resize: (at, { from, to, scale, start, end }) =>
    (from - 1) * (start + (end - start) * (to > 1 ? at / (from * scale - 1) : 0.5)),
} satisfies Record<string, (at: number, axis: Stretch) => number>;

const ROUNDINGS = {
  round_prefer_floor: (place: number): number => Math.ceil(place - 0.5),
  round_prefer_ceil: Math.round,
  floor: Math.floor,
  ceil: Math.ceil,
};

const entryOf = <T extends object>(name: string, key: string, table: T): T[keyof T] =>
  table[oneOf(name, key, Object.keys(table)) as keyof T];

const cubic = (d: number, a: number): number =>
  d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;

function blended(
  x: Tensor,
  axis: number,
  places: readonly number[],
  scale: number,
  attrs: ResizeAttrs,
): Tensor {
  const [size, isCubic] = [x.shape[axis], attrs.mode === 'cubic'];
  // Against aliasing, the filter grows as wide as the input is shrunk.
  const narrowing = attrs.antialias ? Math.min(scale, 1) : 1;
  const radius = Math.ceil((isCubic ? 2 : 1) / narrowing);
  const shape = shapeOf([places.length, 2 * radius]);
  const [indices, weights] = [new Int32Array(sizeOf(shape)), new Float64Array(sizeOf(shape))];
  places.forEach((place, i) => {
    const taps = indicesUpTo(2 * radius).map((tap) => Math.floor(place) - radius + 1 + tap);
    const shares = taps.map((at) => {
      const distance = Math.abs(at - place) * narrowing;
      if (attrs.exclude_outside && (at < 0 || at >= size)) return 0;
      return isCubic ? cubic(distance, attrs.cubic_coeff_a) : Math.max(1 - distance, 0);
    });
    const total = shares.reduce((sum, share) => sum + share) || 1;
    indices.set(
      taps.map((at) => Math.min(Math.max(at, 0), size - 1)),
      i * taps.length,
    );
    weights.set(
      shares.map((share) => share / total),
      i * taps.length,
    );
  });
  const [taps, shares] = [
    asTensor(indices).reshape(shape),
    asTensor(weights, x.dtype).reshape([...shape, ...x.shape.slice(axis + 1).map(() => 1)]),
  ];
  if (radius > 2)
    return x
      .gather(taps, axis)
      .mul(shares)
      .sum(axis + 1);
  return addN(
    taps.unstack(1).map((tap, i) => x.gather(tap, axis).mul(sliceAlong(shares, 1, i, 1).squeeze(1))),
  );
}

function stretched(x: Tensor, stretch: Stretch, axis: number, attrs: ResizeAttrs): Tensor {
  const { from, to, scale } = stretch;
  const placeOf = entryOf(
    'coordinate_transformation_mode',
    attrs.coordinate_transformation_mode,
    COORDINATES,
  );
  const crops = placeOf === COORDINATES.tf_crop_and_resize;
  if (scale === 1 && !(crops && (stretch.start !== 0 || stretch.end !== 1))) return x;
  const places = indicesUpTo(to).map((at) => placeOf(at, stretch));
  // The scale is a float32, so a place that is meant to be whole is so only to that precision.
  const nearest = (place: number): number =>
    Math.min(
      Math.max(entryOf('nearest_mode', attrs.nearest_mode, ROUNDINGS)(Math.fround(place)), 0),
      from - 1,
    );
  const y =
    attrs.mode === 'nearest'
      ? x.gather(Int32Array.from(places, nearest), axis)
      : blended(x, axis, places, scale, attrs);
  if (!crops) return y;
  const isInside = asTensor(
    places.map((place) => place >= 0 && place <= from - 1),
    'bool',
  );
  return y.where(isInside.reshape([to, ...x.shape.slice(axis + 1).map(() => 1)]), attrs.extrapolation_value);
}

interface Wanted {
  readonly scales?: readonly number[];
  readonly sizes?: readonly number[];
  readonly region?: readonly number[];
}

function stretchesOf(shape: Shape, { scales, sizes, region }: Wanted, attrs: ResizeAttrs): Stretch[] {
  const axes = axesOf(attrs.axes, shape.length);
  if ((sizes ?? scales)?.length !== axes.length)
    throw invalid(`it needs a scale or a size for each of ${axes.length} axes`);
  const ratios = sizes?.map((size, i) => size / shape[axes[i]]) ?? scales!;
  const policy = oneOf('keep_aspect_ratio_policy', attrs.keep_aspect_ratio_policy, [
    'stretch',
    'not_larger',
    'not_smaller',
  ]);
  const common =
    sizes && policy !== 'stretch' ? (policy === 'not_larger' ? Math.min : Math.max)(...ratios) : undefined;
  return shape.map((from, axis) => {
    const i = axes.indexOf(axis);
    if (i < 0) return { from, to: from, scale: 1, start: 0, end: 1 };
    const to = common ? Math.round(from * common) : (sizes?.[i] ?? Math.floor(Math.fround(from * ratios[i])));
    return {
      from,
      to,
      scale: to === from && sizes && !common ? 1 : (common ?? ratios[i]),
      start: region?.[i] ?? 0,
      end: region?.[i + axes.length] ?? 1,
    };
  });
}

function resize(x: Tensor, wanted: Wanted, attrs: ResizeAttrs): Tensor {
  const stretches = stretchesOf(x.shape, wanted, attrs);
  // This refuses a size past the limits before the page makes a table of it.
  shapeOf(stretches.map(({ to }) => to || 1));
  for (const { to } of stretches)
    if (to > LONGEST)
      throw new GradwireError(
        'RESOURCE_EXHAUSTED',
        `an axis of ${to} is past the limit of ${LONGEST} for resizing`,
      );
  const values =
    oneOf('the mode', attrs.mode, ['nearest', 'linear', 'cubic']) === 'nearest' || isWide(x.dtype)
      ? x
      : x.toFloat();
  const order = x.rank > 2 ? [0, ...indicesUpTo(x.rank).slice(2), 1] : indicesUpTo(x.rank);
  const y = order.reduce(
    (each, axis, place) => stretched(each, stretches[axis], place, attrs),
    values.transpose(order),
  );
  return x.rank > 2 ? channelsFirst(y) : y;
}

/** An empty tensor stands for an input that is left out. */
const given = (name: string, x: Tensor | undefined): readonly number[] | undefined =>
  x?.size ? numbersOf(name, x) : undefined;

/** Before opset 11 there was one way to resize. */
function upsample(x: Tensor, scales: readonly number[] | undefined, mode: string): Tensor {
  const attrs = {
    ...RESIZE,
    mode: mode.replace('bilinear', 'linear'),
    coordinate_transformation_mode: 'asymmetric',
    nearest_mode: 'floor',
  };
  return resize(x, { scales }, attrs);
}

export const resizingOps: OnnxOps = {
  Resize: define(
    [1, 4],
    RESIZE,
    ([x, second, scales, sizes], attrs) => {
      if (attrs.opset < 11) return upsample(x, given('the scales', second), attrs.mode);
      const region =
        attrs.coordinate_transformation_mode === 'tf_crop_and_resize'
          ? given('the region', second)
          : undefined;
      return resize(
        x,
        { region, scales: given('the scales', scales), sizes: given('the sizes', sizes) },
        attrs,
      );
    },
    { sizedBy: [1, 2] },
  ),
  Upsample: define(
    [1, 2],
    { mode: 'nearest', scales: NO_NUMBERS },
    ([x, scales], attrs) => upsample(x, given('the scales', scales) ?? attrs.scales, attrs.mode),
    { sizedBy: [1] },
  ),
};
