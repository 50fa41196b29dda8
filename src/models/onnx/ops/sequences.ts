// ONNX's sequences and optionals. A sequence is a list, whose token has the dtype of its items.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { concat, stack } from '../../../ops/joining.js';
import { axisOf, integerOf } from '../../../protocol/arguments.js';
import type { DType } from '../../../protocol/dtype.js';
import { countOfParts, indicesUpTo } from '../../../protocol/shape.js';
import { GradwireError } from '../../../protocol/status.js';
import { always } from '../../foreign-op.js';
import { listOf, TensorList } from '../../ops/tensor-list.js';
import { numberOf, numbersOf } from '../../shapes/known.js';
import { dtypeNumbered } from '../data-types.js';
import { byAttribute, define, direct, type OnnxOp, type OnnxOps } from './definition.js';

const sequenceOf = (dtype: DType, items: readonly Tensor[]): Tensor =>
  TensorList.ofItems({ dtype, shape: null }, items).tokenOf(dtype);

function itemsOf(sequence: Tensor): Tensor[] {
  const list = listOf(sequence);
  return indicesUpTo(list.length).map((place) => list.item(place));
}

/** A negative position counts from the end. `room` is 1 where the end itself is a position. */
function placeOf(position: Tensor | undefined, { length }: readonly Tensor[], room = 0): number {
  const given = position ? numberOf('the position', position) : length - 1 + room;
  const place = given < 0 ? given + length : given;
  if (place >= 0 && place < length + room) return place;
  throw new GradwireError('OUT_OF_RANGE', `there is no position ${given} in a sequence of ${length}`);
}

const editing = (takes: OnnxOp['takes'], edit: (items: Tensor[], ...rest: Tensor[]) => Tensor[]): OnnxOp =>
  direct(takes, (sequence, ...rest) => sequenceOf(sequence.dtype, edit(itemsOf(sequence), ...rest)));

export const sequenceOps: OnnxOps = {
  SequenceEmpty: define(0, { dtype: 1 }, (_, { dtype }) => sequenceOf(dtypeNumbered(dtype), []), {
    gives: byAttribute('dtype'),
  }),
  SequenceConstruct: direct([1, Infinity], (...items) => sequenceOf(items[0].dtype, items)),
  SequenceInsert: editing([2, 3], (items, item, position) =>
    items.toSpliced(placeOf(position, items, 1), 0, item),
  ),
  SequenceErase: editing([1, 2], (items, position) => items.toSpliced(placeOf(position, items), 1)),
  SequenceAt: direct(2, (sequence, position) => {
    const items = itemsOf(sequence);
    return items[placeOf(position, items)];
  }),
  SequenceLength: direct(1, (sequence) => asTensor(listOf(sequence).length, 'int64'), {
    gives: always('int64'),
  }),
  ConcatFromSequence: define(1, { axis: 0, new_axis: 0 }, ([sequence], { axis, new_axis }) =>
    (new_axis ? stack : concat)(itemsOf(sequence), axis),
  ),
  SplitToSequence: define([1, 2], { axis: 0, keepdims: 1 }, ([x, split], { axis, keepdims }) => {
    if (!split && !keepdims) return sequenceOf(x.dtype, x.unstack(axis));
    const [length, given] = [x.shape[axisOf(axis, x.rank)], split ? numbersOf('the sizes', split) : [1]];
    const chunks = (size: number): number[] =>
      indicesUpTo(countOfParts(Math.ceil(length / size))).map((i) => Math.min(size, length - i * size));
    return sequenceOf(
      x.dtype,
      x.split(split?.rank ? given : chunks(integerOf('the size', given[0], 1)), axis),
    );
  }),

  // An optional that holds a value is that value. The loader refuses an `Optional` of nothing.
  Optional: direct(1, (x) => x),
  OptionalGetElement: direct(1, (x) => x),
  OptionalHasElement: direct([0, 1], (x) => asTensor(x !== undefined), { gives: always('bool') }),
};
