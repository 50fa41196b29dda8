// ONNX's ops that read and write at indices. A negative index counts from the end.

import { asTensor, checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { checkedIndices } from '../../../ops/checks.js';
import { sliceAlong } from '../../../ops/regions.js';
import { where } from '../../../ops/selection.js';
import { axisOf, oneOf } from '../../../protocol/arguments.js';
import { isFloat } from '../../../protocol/dtype.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { likeInput } from '../../foreign-op.js';
import { gather } from '../../ops/arrays.js';
import { mod } from '../../ops/division.js';
import { indicesOf, knownValues, numberOf, tensorWith } from '../../shapes/known.js';
import { define, type OnnxOps } from './definition.js';

/** An index that is still out of range stays as it was, for the error to show. */
export function wrapped(given: Tensor, size: number): Tensor {
  const known = knownValues(given);
  if (known?.every((index) => Math.abs(index) <= size))
    return tensorWith(
      known.map((index) => (index < 0 ? index + size : index)),
      'int32',
      given.shape,
    );
  const indices = indicesOf(given);
  return indices.add(size).where(indices.less(0).logicalAnd(indices.greaterEqual(-size)), indices);
}

function take([x, given]: readonly Tensor[], attrs: { axis: number }): Tensor {
  const axis = axisOf(attrs.axis, x.rank);
  const indices = wrapped(given, x.shape[axis]);
  const [only = NaN] = (indices.size === 1 && !x.quantization && knownValues(indices)) || [];
  // A slice is a view, and needs no check on the device.
  if (only >= 0 && only < x.shape[axis])
    return sliceAlong(x, axis, only, 1).reshape(x.shape.toSpliced(axis, 1, ...indices.shape));
  return gather(x, indices, axis);
}

/** The place in the flattened `shape` of each element of `indices`, which says where it lies along `axis`. */
function placesOfElements(indices: Tensor, shape: Shape, along: number): Tensor {
  const axis = axisOf(along, checkRank('the indices', indices, shape.length).rank);
  if (indices.shape.some((size, i) => i !== axis && size > shape[i]))
    throw invalid(`the indices ${show(indices.shape)} are larger than the data, ${show(shape)}`);
  const coordinate = (i: number): Tensor =>
    i === axis
      ? checkedIndices(wrapped(indices, shape[i]), shape[i])
      : iota(indices.shape[i]).reshape(shape.map((_, each) => (each === i ? indices.shape[i] : 1)));
  return shape.reduce((place, size, i) => place.mul(size).add(coordinate(i)), asTensor(0, 'int32'));
}

/** The row that each coordinate names, if the first axes of `shape` are seen as one. */
function rowsOfCoordinates(indices: Tensor, shape: Shape): Tensor {
  if (checkRank('the indices', indices, 1, Infinity).shape.at(-1)! > shape.length)
    throw invalid(`indices of shape ${show(indices.shape)} go deeper than shape ${show(shape)}`);
  return indices
    .unstack(-1)
    .reduce(
      (row, coordinate, axis) =>
        row.mul(shape[axis]).add(checkedIndices(wrapped(coordinate, shape[axis]), shape[axis])),
      constant({ dtype: 'int32', shape: indices.shape.slice(0, -1) }, 0),
    );
}

const COMBINATIONS = { mul: ops.mul, max: ops.maximum, min: ops.minimum };

/** `x` and `updates` are matrices, and `rows` says where each row of `updates` goes. */
function scattered(x: Tensor, rows: Tensor, updates: Tensor, given: string): Tensor {
  const reduction = oneOf('reduction', given, ['none', 'add', 'mul', 'max', 'min']);
  if (reduction === 'none') return x.tensorScatterUpdate(rows, updates);
  if (reduction === 'add') return x.tensorScatterAdd(rows, updates);
  // Once the updates are sorted by row, a scan within each run leaves the run's total in its last, which wins the scatter.
  const [combine, order] = [COMBINATIONS[reduction], rows.argSort()];
  const sorted = rows.gather(order);
  let totals = updates.gather(order);
  for (let step = 1; step < rows.size; step *= 2) {
    const isInRun = sorted.roll(step, 0).equal(sorted).logicalAnd(iota(rows.size).greaterEqual(step));
    totals = combine(totals, totals.roll(step, 0)).where(isInRun.expandDims(1), totals);
  }
  return x.tensorScatterUpdate(sorted, combine(x.gather(sorted), totals));
}

const scatterElements = define(
  3,
  { axis: 0, reduction: 'none' },
  ([x, indices, updates], { axis, reduction }) => {
    const places = placesOfElements(indices, x.shape, axis).flatten();
    return scattered(x.reshape([x.size, 1]), places, updates.reshape([places.size, 1]), reduction).reshape(
      x.shape,
    );
  },
);

/** Writes `update` along `axis` of a cache, from the place that `starts` gives for each of the batch. */
export function writtenAt(
  cache: Tensor,
  update: Tensor,
  starts: Tensor,
  axis: number,
  isCircular = false,
): Tensor {
  const [room, count] = [cache.shape[axis], update.shape[axis]];
  if (count === 0) return cache;
  const steps = iota(room).sub(starts.reshape([-1, 1]));
  const places = isCircular ? mod(steps, asTensor(room, 'int32')) : steps;
  const sources = places.clipByValue(0, count - 1);
  const isNew = sources
    .equal(places)
    .reshape(cache.shape.map((size, i) => (i === 0 || i === axis ? size : 1)));
  return update.gather(sources, axis, 1).where(isNew, cache);
}

export const indexingOps: OnnxOps = {
  Gather: define(2, { axis: 0 }, take, { onlyMoves: true }),
  GatherElements: define(2, { axis: 0 }, ([x, indices], { axis }) =>
    x.flatten().gather(placesOfElements(indices, x.shape, axis)),
  ),
  GatherND: define(2, { batch_dims: 0 }, ([x, indices], { batch_dims: batch }) => {
    const depth = indices.shape.at(-1)!;
    const rows = x.reshape(x.shape.toSpliced(batch, depth, sizeOf(x.shape.slice(batch, batch + depth))));
    return rows.gather(rowsOfCoordinates(indices, x.shape.slice(batch)), batch, batch);
  }),
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: define(3, { reduction: 'none' }, ([x, indices, updates], { reduction }) => {
    const rows = rowsOfCoordinates(indices, x.shape).flatten();
    const [count, width] = [x.shape.slice(0, indices.shape.at(-1)), x.shape.slice(indices.shape.at(-1))].map(
      sizeOf,
    );
    return scattered(x.reshape([count, width]), rows, updates.reshape([rows.size, width]), reduction).reshape(
      x.shape,
    );
  }),
  TensorScatter: define(
    [2, 3],
    { axis: -2, mode: 'linear' },
    ([cache, update, given], { mode, ...attrs }) => {
      const axis = axisOf(attrs.axis, cache.rank);
      const starts = given ? indicesOf(given) : constant({ dtype: 'int32', shape: [cache.shape[0]] }, 0);
      if (oneOf('the mode', mode, ['linear', 'circular']) === 'circular')
        return writtenAt(cache, update, starts, axis, true);
      return writtenAt(
        cache,
        update,
        checkedIndices(starts, cache.shape[axis] - update.shape[axis] + 1, 'the write index', 'the cache'),
        axis,
      );
    },
  ),
  OneHot: define(
    3,
    { axis: -1 },
    ([indices, given, values], { axis }) => {
      const depth = Math.trunc(numberOf('the depth', given));
      const isOn = wrapped(isFloat(indices.dtype) ? indices.toInt() : indices, depth).oneHot(
        depth,
        1,
        0,
        'bool',
      );
      const [off, on] = values.unstack();
      return where(isOn, on, off).moveAxis(-1, axis);
    },
    { gives: likeInput(2), sizedBy: [1] },
  ),
};
