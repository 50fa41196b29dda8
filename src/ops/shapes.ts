// Ops that rearrange a whole tensor. They are views, so most of them move no bytes.

import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { axesOf, axisOf, integersOf, shapeOf, type Axes } from '../protocol/arguments.js';
import { indicesUpTo, sameShape, sizeOf, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';

const Reshape = primitive('Reshape', {
  kind: 'linear',
  gradient: (dy, [x]): Tensor[] => [reshape(dy, x.shape)],
});

/** The same values in another shape. One size may be -1, which takes what is left. */
export const reshape = op('reshape', (x: TensorLike, shape: Shape): Tensor => {
  const value = asTensor(x);
  const sizes = integersOf('the shape', shape, -1);
  const open = sizes.indexOf(-1);
  if (open >= 0) {
    if (sizes.includes(-1, open + 1)) throw invalid(`only one size of ${show(shape)} may be -1`);
    sizes[open] = value.size / -sizeOf(sizes);
    if (!Number.isInteger(sizes[open])) {
      throw invalid(`shape ${show(value.shape)} has ${value.size} values, which do not fill ${show(shape)}`);
    }
  }
  return sameShape(sizes, value.shape) ? value : Reshape([value], { shape: sizes });
});

const Transpose = primitive('Transpose', {
  kind: 'linear',
  gradient: (dy, _, { attrs: { order } }): Tensor[] => [
    transpose(
      dy,
      order.map((_, axis) => order.indexOf(axis)),
    ),
  ],
});

/** Reorders the axes: axis `i` of the result is axis `perm[i]` of `x`. By default it reverses them. */
export const transpose = op('transpose', (x: TensorLike, perm?: readonly number[]): Tensor => {
  const value = asTensor(x);
  const order = perm ? axesOf(perm, value.rank) : indicesUpTo(value.rank).reverse();
  const isSame = order.length === value.rank && order.every((axis, i) => axis === i);
  return isSame ? value : Transpose([value], { order });
});

/** Moves one axis to another place, and leaves the others in their order. */
export const moveAxis = op('moveAxis', (x: TensorLike, from: number, to: number): Tensor => {
  const value = asTensor(x);
  const source = axisOf(from, value.rank);
  return transpose(
    value,
    indicesUpTo(value.rank).toSpliced(source, 1).toSpliced(axisOf(to, value.rank), 0, source),
  );
});

const BroadcastTo = primitive('BroadcastTo', { kind: 'linear', gradient: (dy) => [dy] });

/** Repeats `x` along new leading axes and along its axes of size 1. */
export const broadcastTo = op('broadcastTo', (x: TensorLike, shape: Shape): Tensor => {
  const [value, sizes] = [asTensor(x), shapeOf(shape)];
  return sameShape(value.shape, sizes) ? value : BroadcastTo([value], { shape: sizes });
});

/** Inserts an axis of size 1. */
export const expandDims = op('expandDims', (x: TensorLike, axis: number = 0): Tensor => {
  const value = asTensor(x);
  return reshape(value, value.shape.toSpliced(axisOf(axis, value.rank + 1), 0, 1));
});

/** Removes the given axes of size 1, or all of them. */
export const squeeze = op('squeeze', (x: TensorLike, axis?: Axes): Tensor => {
  const value = asTensor(x);
  const { shape } = value;
  const named = axis === undefined ? [] : axesOf(axis, value.rank);
  const wide = named.find((each) => shape[each] !== 1);
  if (wide !== undefined) throw invalid(`axis ${wide} of shape ${show(shape)} does not have size 1`);
  return reshape(
    value,
    shape.filter((size, each) => (named.length > 0 ? !named.includes(each) : size !== 1)),
  );
});

/** The values as a vector. */
export const flatten = op('flatten', (x: TensorLike): Tensor => reshape(x, [-1]));

/** Repeats `x` a given number of times along each axis. */
export const tile = op('tile', (x: TensorLike, reps: readonly number[]): Tensor => {
  const value = asTensor(x);
  return integersOf('reps', reps, 0, value.rank).reduce((tiled, count, axis) => {
    if (count === 1) return tiled;
    const { shape } = tiled;
    const [outer, inner] = [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis))];
    const copies = broadcastTo(reshape(tiled, [outer, 1, inner]), [outer, count, inner]);
    return reshape(copies, shape.with(axis, shape[axis] * count));
  }, value);
});
