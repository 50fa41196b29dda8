// TensorFlow's ops that move an image's pixels or change their colours. Keras exports its augmentation layers with them.

import { asTensor, checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import {
  abs,
  add,
  clipByValue,
  div,
  divNoNan,
  equal,
  expandDims,
  floor,
  gather,
  less,
  logicalAnd,
  max,
  mean,
  min,
  minimum,
  mod,
  mul,
  reshape,
  sub,
  toInt,
  unstack,
} from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import { integersOf } from '../../../protocol/arguments.js';
import { show } from '../../../protocol/status.js';
import { notSupported } from '../../foreign-op.js';
import { cast } from '../../ops/casts.js';
import { numbersOf } from '../../shapes/known.js';
import { define, inFloat32, type TfAttributes, type TfOps } from './definition.js';

/** Maps a coordinate beyond the edge into the image, as the fill mode says. */
function inside(place: Tensor, size: number, mode: unknown): Tensor {
  if (mode === 'CONSTANT') return place;
  if (mode === 'NEAREST' || size <= 1) return clipByValue(place, 0, Math.max(size - 1, 0));
  const isWithin = equal(place, clipByValue(place, 0, size - 1));
  if (mode === 'WRAP') {
    const turns = add(floor(div(abs(place), size - 1)), less(place, 0));
    const wrapped = add(place, mul(turns, where(less(place, 0), size, -size)));
    return clipByValue(where(isWithin, place, wrapped), 0, size - 1);
  }
  if (mode !== 'REFLECT') throw notSupported(`the fill mode ${show(mode)}`);
  const folded = mod(place, 2 * size);
  return clipByValue(where(less(folded, size), folded, sub(2 * size - 1, folded)), 0, size - 1);
}

function project([images, transforms, size, fill]: readonly Tensor[], attrs: TfAttributes): Tensor {
  const { interpolation, fill_mode = 'CONSTANT' } = attrs;
  const [batch, height, width, channels] = checkRank('the images', images, 4).shape;
  const [rows, columns] = integersOf('the size', numbersOf('the size', size), 1, 2);
  const [down, across] = [expandDims(iota(rows), 1), iota(columns)];
  const t = unstack(reshape(transforms, [-1, 1, 1, 8]), -1);
  const plane = (a: Tensor, b: Tensor, c: Tensor | number): Tensor =>
    add(add(mul(a, across), mul(b, down)), c);
  const depth = plane(t[6], t[7], 1);
  const x = inside(div(plane(t[0], t[1], t[2]), depth), width, fill_mode);
  const y = inside(div(plane(t[3], t[4], t[5]), depth), height, fill_mode);

  const pixels = reshape(images, [batch * height * width, channels]);
  const outside = fill ? cast(fill, images.dtype) : constant({ dtype: images.dtype, shape: [] }, 0);
  const firstRows = reshape(mul(iota(batch), height), [batch, 1, 1]);
  const pixelAt = (row: Tensor, column: Tensor): Tensor => {
    const [i, j] = [clipByValue(toInt(row), 0, height - 1), clipByValue(toInt(column), 0, width - 1)];
    const isInside = expandDims(logicalAnd(equal(i, row), equal(j, column)), -1);
    return where(isInside, gather(pixels, add(mul(add(firstRows, i), width), j)), outside);
  };
  if (interpolation === 'NEAREST') return pixelAt(floor(add(y, 0.5)), floor(add(x, 0.5)));
  const blend = (place: Tensor, at: (whole: Tensor) => Tensor): Tensor => {
    const [first, share] = [floor(place), expandDims(sub(place, floor(place)), -1)];
    return add(mul(at(first), sub(1, share)), mul(at(add(first, 1)), share));
  };
  return blend(y, (row) => blend(x, (column) => asTensor(pixelAt(row, column), 'float32')));
}

function toHsv(rgb: Tensor): Tensor[] {
  const [[r, g, b], value] = [unstack(rgb, -1), max(rgb, -1)];
  const range = sub(value, min(rgb, -1));
  const sector = (from: Tensor, to: Tensor, start: number): Tensor =>
    add(divNoNan(sub(to, from), range), start);
  const sixths = where(
    equal(r, value),
    sector(b, g, 0),
    where(equal(g, value), sector(r, b, 2), sector(g, r, 4)),
  );
  return [mod(div(sixths, 6), 1), where(less(0, value), divNoNan(range, value), 0), value];
}

function toRgb([hue, saturation, value]: readonly Tensor[]): Tensor {
  const [h, s, v] = [hue, saturation, value].map((each) => expandDims(each, -1));
  const sector = mod(add(mul(h, 6), asTensor([5, 3, 1])), 6);
  return mul(v, sub(1, mul(s, clipByValue(minimum(sector, sub(4, sector)), 0, 1))));
}

export const warpingOps: TfOps = {
  ImageProjectiveTransformV2: define(3, project),
  ImageProjectiveTransformV3: define(4, project),
  RGBToHSV: inFloat32(define(1, ([rgb]) => stack(toHsv(rgb), -1))),
  HSVToRGB: inFloat32(define(1, ([hsv]) => toRgb(unstack(hsv, -1)))),
  AdjustHue: inFloat32(
    define(2, ([rgb, delta]) => {
      const [hue, ...rest] = toHsv(rgb);
      return toRgb([add(hue, delta), ...rest]);
    }),
  ),
  AdjustSaturation: inFloat32(
    define(2, ([rgb, factor]) => {
      const [hue, saturation, value] = toHsv(rgb);
      return toRgb([hue, clipByValue(mul(saturation, factor), 0, 1), value]);
    }),
  ),
  AdjustContrastv2: inFloat32(
    define(2, ([x, factor]) => {
      const level = mean(x, [-3, -2], true);
      return add(mul(sub(x, level), factor), level);
    }),
  ),
};
