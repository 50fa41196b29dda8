// NumPy's ways to pick elements.

import { op } from '../core/op.js';
import { asIndices, asTensor, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, integerOf, integersOf, optionsOr } from '../protocol/arguments.js';
import { broadcastShapes, indicesUpTo, sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { checkedIndices } from './checks.js';

export interface AxisOptions {
  readonly axis?: number;
}

/** A negative index counts from the end. One that is still out of range stays as it was, for the error to show. */
const wrapped = (indices: Tensor, size: number): Tensor =>
  indices.add(size).where(indices.less(0).logicalAnd(indices.greaterEqual(-size)), indices);

/** The values at `indices` along an axis, by default the last, as `argSort` gives them. The other axes broadcast. */
export const takeAlongAxis = op(
  'takeAlongAxis',
  (x: TensorLike, indices: TensorLike, axis?: number | AxisOptions): Tensor => {
    const [value, places] = [asTensor(x), asIndices(indices)];
    if (places.rank !== value.rank)
      throw invalid(`the indices ${show(places.shape)} must have the rank of shape ${show(value.shape)}`);
    const along = axisOf(optionsOr(axis, ['axis']).axis ?? -1, value.rank);
    const others = broadcastShapes(value.shape.toSpliced(along, 1), places.shape.toSpliced(along, 1));
    const [rows, own] = [value, places].map((each) =>
      each.moveAxis(along, -1).broadcastTo([...others, each.shape[along]]),
    );
    return rows.gather(wrapped(own, value.shape[along]), -1, others.length).moveAxis(-1, along);
  },
);

/** Repeats each slice along an axis, by one count or by a count for each. With no axis it repeats the flattened values. */
export const repeat = op(
  'repeat',
  (x: TensorLike, repeats: number | readonly number[], axis?: number | AxisOptions): Tensor => {
    const given = optionsOr(axis, ['axis']).axis;
    const value = given === undefined ? asTensor(x).flatten() : asTensor(x);
    const along = axisOf(given ?? 0, value.rank);
    const { shape } = value;
    if (typeof repeats !== 'number')
      return value.gather(
        Int32Array.from(
          integersOf('repeats', repeats, 0, shape[along]).flatMap((count, i) => Array(count).fill(i)),
        ),
        along,
      );
    const [outer, inner] = [sizeOf(shape.slice(0, along + 1)), sizeOf(shape.slice(along + 1))];
    const copies = value
      .reshape([outer, 1, inner])
      .broadcastTo([outer, integerOf('repeats', repeats, 0), inner]);
    return copies.reshape(shape.with(along, shape[along] * repeats));
  },
);

/** Exchanges two axes. */
export const swapAxes = op('swapAxes', (x: TensorLike, axis1: number, axis2: number): Tensor => {
  const value = asTensor(x);
  const [first, second] = [axis1, axis2].map((axis) => axisOf(axis, value.rank));
  return value.transpose(indicesUpTo(value.rank).with(first, second).with(second, first));
});

/** A whole number, a range such as `'1:'` or `'::-1'`, `'...'` for the axes that are not named, `null` for a new axis, or indices. */
export type IndexItem = number | string | null | undefined | Exclude<TensorLike, boolean>;

const RANGE = /^ *(-?\d+)? *: *(-?\d+)? *(?:: *(-?\d+)? *)?$/;

/** Takes the numbers and ranges, and adds the new axes. */
function sliced(x: Tensor, items: readonly IndexItem[]): Tensor {
  const bounds = items.map((item) => {
    if (typeof item !== 'string') return typeof item === 'number' ? [integerOf('an index', item)] : [];
    const parts = RANGE.exec(item)?.slice(1);
    if (parts) return parts.map((part) => (part ? Number(part) : undefined));
    throw invalid(`${show(item)} is neither a range, such as '1:' or '::-1', nor '...'`);
  });
  const column = (i: number, otherwise: number): number[] => bounds.map((each) => each[i] ?? otherwise);
  const maskOf = (marks: (i: number) => boolean): number =>
    items.reduce((mask: number, _, i) => mask | (Number(marks(i)) << i), 0);
  const [fromStart, toEnd] = [0, 1].map((side) => maskOf((i) => bounds[i][side] === undefined));
  const [isNew, isOne] = [maskOf((i) => items[i] === undefined), maskOf((i) => typeof items[i] === 'number')];
  return x.stridedSlice(column(0, 0), column(1, 0), column(2, 1), fromStart, toEnd, 0, isNew, isOne);
}

/**
 * Indexes as NumPy does: `x.index(-1, '::2', null)` is `x[-1, ::2, None]`. An item is a whole number, a range, `'...'`, `null` for
 * a new axis, or an array or tensor of indices. Those broadcast together, and may be negative.
 */
export const index = op('index', (x: TensorLike, ...given: IndexItem[]): Tensor => {
  const value = asTensor(x);
  const unnamed = value.rank - given.filter((item) => item !== undefined && item !== '...').length;
  if (unnamed < 0)
    throw invalid(`${value.rank - unnamed} axes are indexed, but the shape is ${show(value.shape)}`);
  if (given.indexOf('...') !== given.lastIndexOf('...')) throw invalid("there can be only one '...'");
  const items = given.flatMap((item): IndexItem[] => (item === '...' ? Array(unnamed).fill(':') : [item]));
  if (!items.some((item) => typeof item === 'object')) return sliced(value, items);

  // Beside a list of indices, a number is one too.
  const isPick = (item: IndexItem): boolean => typeof item === 'object' || typeof item === 'number';
  const rest = sliced(
    value,
    items.map((item) => (isPick(item) ? ':' : item)),
  );
  const axes = indicesUpTo(items.length).filter((i) => isPick(items[i]));
  const others = indicesUpTo(rest.rank).filter((axis) => !axes.includes(axis));
  const rows = axes.reduce(
    (row, axis) => {
      const [item, size] = [items[axis] as TensorLike, rest.shape[axis]];
      if (Array.isArray(item) && typeof item.flat(Infinity)[0] === 'boolean')
        throw invalid('a mask gives a size that depends on its values. Use booleanMaskAsync');
      return row.mul(size).add(checkedIndices(wrapped(asIndices(item), size), size));
    },
    asTensor(0, 'int32'),
  );
  // The picked axes keep their place if they are neighbours, and otherwise come first.
  const place = given.slice(given.findIndex(isPick), given.findLastIndex(isPick)).every(isPick) ? axes[0] : 0;
  const shape = others
    .map((axis) => rest.shape[axis])
    .toSpliced(place, 0, sizeOf(axes.map((axis) => rest.shape[axis])));
  return rest
    .transpose(others.toSpliced(place, 0, ...axes))
    .reshape(shape)
    .gather(rows, place);
});
