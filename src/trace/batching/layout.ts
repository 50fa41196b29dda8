// The batching rules of the primitives that move, fold or index values.

import { dispatch } from '../../core/dispatch.js';
import { iota } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { ScatterAdd } from '../../ops/gather.js';
import { Slice } from '../../ops/regions.js';
import type { Attrs } from '../../protocol/primitives/index.js';
import type { Region } from '../../protocol/primitives/views.js';
import { sizeOf } from '../../protocol/shape.js';
import { allBatched, asItIs, type Operand, type Rules, type Use } from './operands.js';

type Along = 'Concat' | 'Split' | 'CumSum' | 'CumProd' | 'Recurrence';
type Folding = 'Sum' | 'Prod' | 'Max' | 'Min' | 'ArgMax' | 'ArgMin';
type Unchanged =
  | 'Identity'
  | 'StopGradient'
  | 'Barrier'
  | 'Bitcast'
  | 'Dequantize'
  | 'FromBlocks'
  | 'Check'
  | 'Print'
  | 'ArgSort';
type Others =
  'Copy' | 'Reshape' | 'Transpose' | 'BroadcastTo' | 'Slice' | 'SliceUpdate' | 'Gather' | 'ScatterAdd';

const alongAxis = (inputs: readonly Operand[], { op, attrs }: Use<Along>): Tensor[] =>
  dispatch(op, allBatched(inputs), { ...attrs, axis: attrs.axis + 1 });

const folding = ([x]: readonly Operand[], { op, attrs }: Use<Folding>): Tensor[] =>
  dispatch(op, [x.value], { axes: attrs.axes.map((axis) => axis + 1) });

const withBatchAxis = ({ begin, steps }: Region): Region => ({ begin: [0, ...begin], steps: [1, ...steps] });

/** Each example's block lies in a place of its own, so each element looks up which of the update's it takes, if any. */
function shiftedApart(
  [x, update, shift]: readonly Operand[],
  { begin, steps, shiftUnit }: Attrs<'SliceUpdate'>,
): Tensor {
  const [size, length, count] = [x.batchSize, sizeOf(x.shape), sizeOf(update.shape)];
  if (count === 0) return x.batched;
  const block = Slice([iota(length).reshape(x.shape)], { begin, steps, shape: update.shape }).flatten();
  const places = block.add(shift.alignedTo(1).mul(shiftUnit!));
  const numbers = iota(count).add(1).broadcastTo(places.shape);
  const writers = ScatterAdd([numbers, places], { axis: 1, batchRank: 1, shape: [size, length] });
  const written = update.batched.reshape([size, count]).gather(writers.sub(1).maximum(0), 1, 1);
  return written.reshape([size, ...x.shape]).where(writers.greater(0).reshape([size, ...x.shape]), x.value);
}

export const layoutRules: Rules<Along | Folding | Unchanged | Others> = {
  Identity: asItIs,
  StopGradient: asItIs,
  Barrier: asItIs,
  Bitcast: asItIs,
  Dequantize: asItIs,
  FromBlocks: asItIs,
  Check: asItIs,
  Print: asItIs,
  ArgSort: asItIs,

  Concat: alongAxis,
  Split: alongAxis,
  CumSum: alongAxis,
  CumProd: alongAxis,
  Recurrence: alongAxis,

  Sum: folding,
  Prod: folding,
  Max: folding,
  Min: folding,
  ArgMax: folding,
  ArgMin: folding,

  Copy: ([{ value }], { attrs }) => dispatch('Copy', [value], { ...attrs, shape: value.shape }),
  Reshape: ([x], { attrs, batch }) => x.value.reshape([batch.size, ...attrs.shape]),
  Transpose: ([x], { attrs }) => x.value.transpose([0, ...attrs.order.map((axis) => axis + 1)]),
  BroadcastTo: ([x], { attrs: { shape }, batch }) =>
    x.alignedTo(shape.length).broadcastTo([batch.size, ...shape]),
  Slice: ([x], { attrs, batch }) =>
    Slice([x.value], { ...withBatchAxis(attrs), shape: [batch.size, ...attrs.shape] }),

  SliceUpdate(inputs, { attrs }) {
    const [x, update, ...shift] = inputs;
    if (shift[0]?.isBatched) return shiftedApart(inputs, attrs);
    const operands = [x.batched, update.batched, ...shift.map(({ value }) => value)];
    return dispatch('SliceUpdate', operands, { ...attrs, ...withBatchAxis(attrs) });
  },

  // Where only one operand has the batch, it goes behind the axes that the two share, so that the other is not copied.
  Gather([x, indices], { attrs: { axis, batchRank } }) {
    if (x.isBatched && indices.isBatched)
      return dispatch('Gather', [x.value, indices.value], { axis: axis + 1, batchRank: batchRank + 1 });
    if (x.isBatched) {
      const [y, checked] = dispatch('Gather', [x.value.moveAxis(0, batchRank), indices.value], {
        axis: axis + 1,
        batchRank,
      });
      return [y.moveAxis(batchRank, 0), checked];
    }
    const [y, checked] = dispatch('Gather', [x.value, indices.value.moveAxis(0, batchRank)], {
      axis,
      batchRank,
    });
    return [y.moveAxis(axis, 0), checked.moveAxis(batchRank, 0)];
  },

  ScatterAdd([updates, indices], { attrs: { axis, batchRank, shape }, batch: { size } }) {
    if (indices.isBatched)
      return ScatterAdd([updates.batched, indices.value], {
        axis: axis + 1,
        batchRank: batchRank + 1,
        shape: [size, ...shape],
      });
    const attrs = { axis: axis + 1, batchRank, shape: shape.toSpliced(batchRank, 0, size) };
    return ScatterAdd([updates.value.moveAxis(0, batchRank), indices.value], attrs).moveAxis(batchRank, 0);
  },
};
