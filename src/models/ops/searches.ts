// Searches through values that the page has read, for the ops whose sizes depend on them.

import { upload } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { flatten } from '../../core/values.js';
import { chosenAmong } from '../../ops/choose-boxes.js';
import type { DType } from '../../protocol/dtype.js';
import { indicesUpTo, sizeOf, type Shape } from '../../protocol/shape.js';
import type { Scalar } from '../shapes/arithmetic.js';

type Read = ArrayLike<Scalar>;

export const wholeNumbers = (
  values: readonly number[],
  dtype: DType,
  shape: Shape = [values.length],
): Tensor => upload({ ...flatten(values, dtype), shape });

export function truePlaces(mask: Read): number[] {
  const places = [];
  for (let i = 0; i < mask.length; i++) if (mask[i]) places.push(i);
  return places;
}

/** The coordinates of the true values, as int64, with a row for each. */
export function trueCoordinates(mask: Read, shape: Shape): Tensor {
  const [places, strides] = [truePlaces(mask), shape.map((_, axis) => sizeOf(shape.slice(axis + 1)))];
  const coordinates = places.flatMap((place) =>
    shape.map((size, axis) => Math.floor(place / strides[axis]) % size),
  );
  return wholeNumbers(coordinates, 'int64', [places.length, shape.length]);
}

export interface Distinct {
  /** Where each different row first occurs. */
  readonly firsts: number[];
  /** For each row, its place among those. */
  readonly places: number[];
  readonly counts: number[];
}

/** NaN comes last, and equals itself here so that the order is total. */
const compare = (a: Scalar, b: Scalar): number =>
  a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));

/** The different ones among `count` rows, in rising order if `isSorted`, and otherwise as they first occur. */
export function distinctRows(values: Read, count: number, isSorted: boolean): Distinct {
  const width = values.length / count;
  const compareRows = (a: number, b: number): number => {
    let order = 0;
    for (let i = 0; i < width && order === 0; i++)
      order = compare(values[a * width + i], values[b * width + i]);
    return order;
  };
  const groups: number[][] = [];
  for (const row of indicesUpTo(count).sort(compareRows)) {
    const last = groups.at(-1);
    const hasNaN = indicesUpTo(width).some((i) => Number.isNaN(values[row * width + i]));
    if (last && !hasNaN && compareRows(last[0], row) === 0) last.push(row);
    else groups.push([row]);
  }
  if (!isSorted) groups.sort(([a], [b]) => a - b);
  const places = new Array<number>(count);
  groups.forEach((rows, place) => rows.forEach((row) => (places[row] = place)));
  return { firsts: groups.map(([first]) => first), places, counts: groups.map(({ length }) => length) };
}

export const floatsOf = (values: Read): Float32Array =>
  values instanceof Float32Array ? values : Float32Array.from(values, Number);

/** The boxes that non-maximum suppression keeps, best first. With a `sigma` it lowers `scores` in place. */
export function bestBoxes(
  corners: Float32Array,
  scores: Float32Array,
  limits: Parameters<typeof chosenAmong>[3],
): number[] {
  const candidates = indicesUpTo(scores.length).filter((box) => scores[box] > Math.fround(limits.score));
  return chosenAmong(
    corners,
    scores,
    Int32Array.from(candidates.sort((a, b) => scores[b] - scores[a])),
    limits,
  );
}
