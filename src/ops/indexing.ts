// Reading and writing at indices that are themselves on the device, where they are also checked.

import { op } from '../core/op.js';
import {
  asIndices,
  asNumeric,
  asTensor,
  checkRank,
  constant,
  iota,
  promoted,
  roundedOnce,
  type TensorLike,
} from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { dtypeOf, integerOf, shapeOf } from '../protocol/arguments.js';
import type { DType } from '../protocol/dtype.js';
import { sameShape, sizeOf, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, maximum, minimum, mul, sub } from './arithmetic.js';
import { checkedIndices } from './checks.js';
import { scalar } from './creation.js';
import { gather, ScatterAdd } from './gather.js';
import { stack } from './joining.js';
import { equal, greater, less, logicalOr } from './logic.js';
import { sliceAlong } from './regions.js';
import { where } from './selection.js';
import { expandDims, flatten, reshape } from './shapes.js';
import { unstack } from './slicing.js';
import { argSort } from './sorting.js';

/** Adds the rows of `updates` into `count` rows of zeros. */
function addRows(rows: Tensor, updates: Tensor, count: number): Tensor {
  const shape = [count, ...updates.shape.slice(rows.rank)];
  return ScatterAdd([updates, rows], { axis: 0, batchRank: 0, shape });
}

/** Sees a shape as `count` rows of the shape `slice`, and coordinates along its first axes as row numbers. */
function locate(indices: TensorLike, shape: Shape): { rows: Tensor; count: number; slice: Shape } {
  const coordinates = checkRank('the indices', asIndices(indices), 1, Infinity);
  const depth = coordinates.shape.at(-1)!;
  if (depth > shape.length)
    throw invalid(`indices of shape ${show(coordinates.shape)} go deeper than shape ${show(shape)}`);
  const rows = unstack(coordinates, -1).reduce(
    (row, coordinate, axis) => add(mul(row, shape[axis]), checkedIndices(coordinate, shape[axis])),
    constant({ dtype: 'int32', shape: coordinates.shape.slice(0, -1) }, 0),
  );
  return { rows, count: sizeOf(shape.slice(0, depth)), slice: shape.slice(depth) };
}

function checkUpdates(updates: Tensor, expected: Shape): Tensor {
  if (sameShape(updates.shape, expected)) return updates;
  throw invalid(`the updates must have shape ${show(expected)}, not ${show(updates.shape)}`);
}

/** The slices of `x` at coordinates, which run along the last axis of `indices`. */
export const gatherND = op('gatherND', (x: TensorLike, indices: TensorLike): Tensor => {
  const value = asTensor(x);
  const { rows, count, slice } = locate(indices, value.shape);
  return gather(reshape(value, [count, ...slice]), rows);
});

/** Adds `updates` into zeros at coordinates. Repeats add up in order, so every run gives the same bits. */
export const scatterND = op('scatterND', (indices: TensorLike, updates: TensorLike, shape: Shape): Tensor => {
  const [places, values] = [asIndices(indices), asTensor(updates)];
  const { rows, count, slice } = locate(places.rank === 1 ? expandDims(places, 1) : places, shapeOf(shape));
  const sums = addRows(rows, checkUpdates(asNumeric(values), [...rows.shape, ...slice]), count);
  return asTensor(reshape(sums, shape), values.dtype);
});

/** `tensor` with `updates` added at coordinates. */
export const tensorScatterAdd = op(
  'tensorScatterAdd',
  (tensor: TensorLike, indices: TensorLike, updates: TensorLike): Tensor => {
    return roundedOnce(
      [tensor, updates],
      (x, amounts) => add(x, scatterND(indices, amounts, x.shape)),
      'int32',
    );
  },
);

/** `tensor` with the slices at coordinates replaced. Of repeated coordinates, the last wins. */
export const tensorScatterUpdate = op(
  'tensorScatterUpdate',
  (tensor: TensorLike, indices: TensorLike, updates: TensorLike): Tensor => {
    const [value, given] = promoted([tensor, updates]);
    const places = asIndices(indices);
    const { rows, count, slice } = locate(places.rank === 1 ? expandDims(places, 1) : places, value.shape);
    checkUpdates(given, [...rows.shape, ...slice]);
    if (rows.size === 0) return value;
    const writers = lastWriters(flatten(rows), count);
    const written = gather(reshape(given, [rows.size, sizeOf(slice)]), maximum(writers, 0));
    return reshape(
      where(expandDims(less(writers, 0), 1), reshape(value, written.shape), written),
      value.shape,
    );
  },
);

/** For each of `count` rows, the last place in `rows` that names it, or -1. */
function lastWriters(rows: Tensor, count: number): Tensor {
  const places = iota(rows.size);
  const order = argSort(rows);
  const sorted = gather(rows, order);
  const next = gather(sorted, minimum(add(places, 1), rows.size - 1));
  const isLast = logicalOr(greater(next, sorted), equal(places, rows.size - 1));
  return sub(addRows(sorted, where(isLast, add(order, 1), 0), count), 1);
}

/** Sums the slices of `x` that have the same segment id. A negative id is dropped. */
export const unsortedSegmentSum = op(
  'unsortedSegmentSum',
  (x: TensorLike, segmentIds: TensorLike, numSegments: number): Tensor => {
    const [value, ids] = [asNumeric(x), asIndices(segmentIds, 'segment ids')];
    const count = integerOf('numSegments', numSegments, 0);
    if (!sameShape(ids.shape, value.shape.slice(0, ids.rank))) {
      throw invalid(`the ids' shape ${show(ids.shape)} must be the start of shape ${show(value.shape)}`);
    }
    const known = checkedIndices(maximum(ids, 0), count, 'the segment id', `${count} segments`);
    const rows = where(less(ids, 0), count, known);
    return sliceAlong(addRows(rows, value, count + 1), 0, 0, count);
  },
);

/** How often each number below `size` occurs in `x`, or the sum of its weights. Empty weights count as none. */
export const bincount = op(
  'bincount',
  (x: TensorLike, weights: TensorLike | undefined, size: number): Tensor => {
    const numbers = asIndices(x, 'values');
    const given = asNumeric(weights ?? new Int32Array());
    const amounts = given.size === 0 ? constant({ dtype: given.dtype, shape: numbers.shape }, 1) : given;
    if (!sameShape(amounts.shape, numbers.shape)) {
      throw invalid(`the weights must have shape ${show(numbers.shape)}, not ${show(amounts.shape)}`);
    }
    const count = integerOf('size', size, 0);
    const bins = checkedIndices(minimum(numbers, count), count + 1, 'the value', 'bins that start at 0');
    return sliceAlong(addRows(bins, amounts, count + 1), 0, 0, count);
  },
);

/** A new last axis of size `depth`, which is on at each index. An index out of range leaves it all off. */
export const oneHot = op(
  'oneHot',
  (
    indices: TensorLike,
    depth: number,
    onValue: number | bigint = 1,
    offValue: number | bigint = 0,
    dtype?: DType,
  ): Tensor => {
    const isOn = equal(expandDims(asIndices(indices), -1), iota(integerOf('depth', depth, 0)));
    const type = dtypeOf(
      dtype ?? (Number.isInteger(onValue) && Number.isInteger(offValue) ? 'int32' : 'float32'),
    );
    return where(isOn, scalar(onValue, type), scalar(offValue, type));
  },
);

/** Counts the examples of each true class, by row, that were given each class, by column. */
export const confusionMatrix = op(
  'confusionMatrix',
  (labels: TensorLike, predictions: TensorLike, numClasses: number): Tensor => {
    const pairs = stack(
      [asIndices(labels, 'labels'), asIndices(predictions, 'predictions')].map((each) => flatten(each)),
      1,
    );
    const side = integerOf('numClasses', numClasses, 1);
    return scatterND(pairs, constant({ dtype: 'int32', shape: [pairs.shape[0]] }, 1), [side, side]);
  },
);

/** A tensor of twice the rank, with `x` on its diagonal and zeros elsewhere. */
export const diag = op('diag', (x: TensorLike): Tensor => {
  const value = asTensor(x);
  const isOnDiagonal = equal(expandDims(iota(value.size), 1), iota(value.size));
  return reshape(where(isOnDiagonal, flatten(value), scalar(0, value.dtype)), [
    ...value.shape,
    ...value.shape,
  ]);
});
