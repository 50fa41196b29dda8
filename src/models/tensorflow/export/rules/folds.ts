// Reductions, cumulative sums and products, and sorting.

import type { ReductionOp } from '../../../../protocol/primitives/reductions.js';
import { aroundAxis } from '../../../../protocol/shape.js';
import { holdsBools, holdsFloats, type Value } from '../block.js';
import { asNumbers } from './elementwise.js';
import { addScan } from './loops.js';
import { filled, KEEP_AXES, type Rule, type Rules } from './rule.js';

const folding =
  (name: 'Sum' | 'Prod' | 'Max' | 'Min', ofBools: 'Any' | 'All'): Rule<ReductionOp> =>
  ([x], { block }, { axes }) =>
    block.op(holdsBools(x) ? ofBools : name, [x, axes], KEEP_AXES);

const bestIndex =
  (name: 'Max' | 'Min', worst: number): Rule<ReductionOp> =>
  ([x], { block, shapes: [shape], outputs }, { axes: [axis] }) => {
    // TensorFlow's kernel takes fewer axes than a tensor may have.
    const { outer, length, inner } = aroundAxis(shape, axis);
    const lines = block.op('Reshape', [asNumbers(block, x), [outer, length, inner]]);
    const indexOf = (op: 'ArgMax' | 'ArgMin', values: Value): Value =>
      block.op('Reshape', [block.op(op, [values, 1], { output_type: { type: 'int32' } }), outputs[0].shape]);
    if (!holdsFloats(x)) return indexOf(`Arg${name}`, lines);
    // Gradwire skips a NaN, and TensorFlow does not say what it does with one.
    const numbers = block.op('SelectV2', [block.op('IsNan', [lines]), worst, lines]);
    const isBest = block.op('Equal', [lines, block.op(name, [numbers, [1]], KEEP_AXES)]);
    return indexOf('ArgMax', block.cast(isBest, 'int32'));
  };

export const foldRules: Rules<ReductionOp | 'CumSum' | 'CumProd' | 'Recurrence' | 'ArgSort'> = {
  Sum: folding('Sum', 'Any'),
  Prod: folding('Prod', 'All'),
  Max: folding('Max', 'Any'),
  Min: folding('Min', 'All'),
  ArgMax: bestIndex('Max', -Infinity),
  ArgMin: bestIndex('Min', Infinity),

  CumSum: ([x], { block }, { axis, reverse }) => block.op('Cumsum', [x, axis], { reverse }),
  CumProd: ([x], { block }, { axis, reverse }) => block.op('Cumprod', [x, axis], { reverse }),

  Recurrence(inputs, { block, outputs: [{ dtype, shape }] }, { axis, reverse }) {
    const { outer, length, inner } = aroundAxis(shape, axis);
    const swapped = (x: Value): Value => block.op('Transpose', [x, [1, 0, 2]]);
    const xs = inputs.map((x) => swapped(block.op('Reshape', [x, [outer, length, inner]])));
    const slice = { dtype, shape: [outer, inner] };
    const options = { initial: [filled(block, slice, 0)], xs, length, reverse, stacked: [slice] };
    const [, ys] = addScan(block, options, (body, [before, a, b]) => {
      // Zero times an infinite factor must stay zero.
      const factor = body.op('SelectV2', [body.op('Equal', [before, 0]), 0, a]);
      const y = body.op('AddV2', [body.op('Mul', [factor, before]), b]);
      return [y, y];
    });
    return block.op('Reshape', [swapped(ys), shape]);
  },

  // TopKV2 is stable and descends.
  ArgSort([x], { block, shapes: [shape] }, { descending, count }) {
    const orderOf = (keys: Value, length: number): Value => {
      // -1 - x reverses the order of all integers. -x would overflow for the lowest.
      const turned = (): Value => (holdsFloats(keys) ? block.op('Neg', [keys]) : block.op('Sub', [-1, keys]));
      return block.add('TopKV2', [descending ? keys : turned(), length]).outputs[1];
    };
    if (!holdsFloats(x)) return orderOf(asNumbers(block, x), count);
    // It has no order for NaN, so a second sort moves each NaN past the largest number.
    const last = shape.length - 1;
    const alongRows = (rows: Value, order: Value): Value =>
      block.op('GatherV2', [rows, order, last], { batch_dims: last });
    const isNaN = block.op('IsNan', [x]);
    const order = orderOf(block.op('SelectV2', [isNaN, 0, x]), shape[last]);
    return alongRows(order, orderOf(alongRows(block.cast(isNaN, 'int32'), order), count));
  },
};
