// Reading and replacing a block of a tensor, at an offset that may itself be on the device.

import { op } from '../core/op.js';
import { asIndices, asTensor, checkRank, iota, promoted, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { integersOf, listOf } from '../protocol/arguments.js';
import { checkRegion } from '../protocol/primitives/views.js';
import { sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, mul } from './arithmetic.js';
import { checkedIndices } from './checks.js';
import { gather } from './gather.js';
import { Slice, SliceUpdate, unitSteps } from './regions.js';
import { flatten, reshape } from './shapes.js';
import { unstack } from './slicing.js';

/** Where a block starts along the first axes: numbers, int32 scalars, or one int32 vector. */
export type Offset = number | Tensor | readonly (number | Tensor)[];

/** One entry for each axis, with `rest` for those that were left out. */
function perAxis(name: string, given: readonly number[], rank: number, rest: number): number[] {
  const list = integersOf(name, given, rest);
  if (list.length > rank) throw invalid(`${name} ${show(list)} has more entries than the rank, ${rank}`);
  return [...list, ...new Array<number>(rank - list.length).fill(rest)];
}

/** The offsets that are known now, with 0 for the others, and those others by axis. */
function splitOffset(
  begin: Offset,
  rank: number,
): { start: number[]; moving: [axis: number, offset: Tensor][] } {
  const entries =
    begin instanceof Tensor
      ? unstack(flatten(checkRank('begin', begin, 0, 1)))
      : listOf('begin', typeof begin === 'number' ? [begin] : begin);
  const moving: [number, Tensor][] = [];
  const known = entries.map((entry, axis) => {
    if (!(entry instanceof Tensor)) return entry;
    moving.push([axis, reshape(asIndices(entry, 'offsets'), [])]);
    return 0;
  });
  return { start: perAxis('begin', known, rank, 0), moving };
}

const checkedOffset = (offset: Tensor, part: number, whole: number): Tensor =>
  checkedIndices(offset, whole - part + 1, 'the offset', `a block of ${part} in an axis of size ${whole}`);

/** The block of `size` that starts at `begin`. A size of -1, or none, runs to the end. */
export const slice = op(
  'slice',
  (x: TensorLike, begin: Offset, size: number | readonly number[] = []): Tensor => {
    const value = asTensor(x);
    const { start, moving } = splitOffset(begin, value.rank);
    const sizes = perAxis('size', typeof size === 'number' ? [size] : size, value.rank, -1);
    const shape = sizes.map((length, axis) =>
      length < 0 ? Math.max(value.shape[axis] - start[axis], 0) : length,
    );
    checkRegion(value.shape, shape, unitSteps(start));
    const moved = moving.reduce((taken, [axis, offset]) => {
      // With the size left open, only an offset of 0 fits: no shape can depend on a value.
      const places = add(checkedOffset(offset, shape[axis], value.shape[axis]), iota(shape[axis]));
      return gather(taken, places, axis);
    }, value);
    return Slice([moved], { ...unitSteps(start), shape });
  },
);

/**
 * `x` with the block at `begin` replaced. Only the block is written if `x` is disposed straight after,
 * or is a variable that the result is assigned to.
 */
export const sliceUpdate = op('sliceUpdate', (x: TensorLike, update: TensorLike, begin: Offset): Tensor => {
  const [whole, part] = promoted([x, update]);
  const { start, moving } = splitOffset(begin, checkRank('the update', part, whole.rank).rank);
  if (moving.length === 0) return SliceUpdate([whole, part], unitSteps(start));

  checkRegion(whole.shape, part.shape, unitSteps(start));
  const [last] = moving.at(-1)!;
  const terms = moving.map(([axis, offset]) => {
    const checked = checkedOffset(offset, part.shape[axis], whole.shape[axis]);
    return axis === last ? checked : mul(checked, sizeOf(whole.shape.slice(axis + 1, last + 1)));
  });
  const shift = terms.reduce((total, term) => add(total, term));
  return SliceUpdate([whole, part, shift], {
    ...unitSteps(start),
    shiftUnit: sizeOf(whole.shape.slice(last + 1)),
  });
});
