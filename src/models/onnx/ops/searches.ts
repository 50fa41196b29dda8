// ONNX's ops whose sizes depend on values. A model that has one runs with `runAsync`.

import { asTensor, checkRank } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { concat } from '../../../ops/joining.js';
import { indicesUpTo, sameShape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { always, type Read } from '../../foreign-op.js';
import {
  bestBoxes,
  distinctRows,
  floatsOf,
  trueCoordinates,
  truePlaces,
  wholeNumbers,
} from '../../ops/searches.js';
import { define, NO_NUMBER, type OnnxOps } from './definition.js';

/** With no axis, an op takes the flattened values. */
const slicesOf = (x: Tensor, axis: number | undefined): Tensor =>
  axis === undefined ? x.flatten() : x.moveAxis(axis, 0);

const taken = (x: Tensor, places: readonly number[], axis: number | undefined): Tensor =>
  (axis === undefined ? x.flatten() : x).gather(Int32Array.from(places), axis);

function cornersOf(boxes: Tensor, isCentered: number): Tensor {
  if (checkRank('the boxes', boxes, 3).shape[2] !== 4)
    throw invalid(`a box must have 4 numbers, but the shape is ${show(boxes.shape)}`);
  if (!isCentered) return boxes;
  const [centers, sizes] = boxes.split(2, 2);
  return concat([centers.sub(sizes.div(2)), centers.add(sizes.div(2))], 2);
}

/** Each row of the result is an image, a class and a box. */
function suppress([boxes, { shape }]: readonly Tensor[], _: object, read: Read): Tensor {
  const [[corners, scores], [most, overlap, score]] = [
    read.slice(0, 2).map(floatsOf),
    read.slice(2).map((each) => Number(each[0])),
  ];
  const [batch, classes, count] = shape;
  if (!sameShape(boxes.shape, [batch, count, 4]))
    throw invalid(`the boxes ${show(boxes.shape)} do not match the scores ${show(shape)}`);
  const rows = indicesUpTo(batch * classes).flatMap((row) => {
    const image = Math.floor(row / classes);
    const own = [
      corners.subarray(4 * count * image),
      scores.subarray(count * row, count * (row + 1)),
    ] as const;
    return bestBoxes(...own, { most: Math.max(most, 0), overlap, score, sigma: 0 }).flatMap((box) => [
      image,
      row % classes,
      box,
    ]);
  });
  return wholeNumbers(rows, 'int64', [rows.length / 3, 3]);
}

export const searchOps: OnnxOps = {
  NonZero: define(1, {}, ([x], _, [mask]) => trueCoordinates(mask, x.shape).transpose(), {
    reads: ([x]) => [asTensor(x, 'bool')],
    gives: always('int64'),
  }),
  Compress: define(2, { axis: NO_NUMBER }, ([x], { axis }, [mask]) => taken(x, truePlaces(mask), axis), {
    reads: ([, mask]) => [mask],
  }),
  Unique: define(
    1,
    { axis: NO_NUMBER, sorted: 1 },
    ([x], { axis, sorted }, [values]) => {
      const { firsts, places, counts } = distinctRows(values, slicesOf(x, axis).shape[0], sorted > 0);
      return [taken(x, firsts, axis), ...[firsts, places, counts].map((each) => wholeNumbers(each, 'int64'))];
    },
    { reads: ([x], { axis }) => [slicesOf(x, axis)], gives: ([dtype]) => [dtype, 'int64', 'int64', 'int64'] },
  ),
  NonMaxSuppression: define([2, 5], { center_point_box: 0 }, suppress, {
    reads: ([boxes, scores, ...limits], { center_point_box }) => [
      cornersOf(boxes, center_point_box),
      checkRank('the scores', scores, 3),
      ...[0, 0, -Infinity].map((usual, i) => limits[i] ?? asTensor(usual)),
    ],
    gives: always('int64'),
    statistics: [3, 4],
  }),
};
