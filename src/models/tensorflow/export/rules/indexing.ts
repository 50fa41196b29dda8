// The primitives that follow indices, and the checks.

import { indexingExtents } from '../../../../protocol/primitives/kernels.js';
import { sizeOf } from '../../../../protocol/shape.js';
import type { Block, Value } from '../block.js';
import { iota, isInRange, type Rules } from './rule.js';

/** The same indices, after an assertion that each is from 0 up to `bound`. `problem` must not depend on the batch size. */
export function checkedIndices(block: Block, indices: Value, bound: number, problem: string): Value {
  const holds = block.op('All', [block.op('Reshape', [isInRange(block, indices, bound), [-1]]), [0]]);
  const words = block.constant({ type: 'string', shape: [], data: [problem] });
  return block.after([block.add('Assert', [holds, [words, indices]])], indices);
}

export const indexingRules: Rules<'Gather' | 'ScatterAdd' | 'Check'> = {
  // On a CPU, GatherV2 checks its indices itself.
  Gather: ([x, indices], { block, shapes }, { axis, batchRank }) => [
    block.op('GatherV2', [x, indices, axis], { batch_dims: batchRank }),
    checkedIndices(block, indices, shapes[0][axis], 'an index is out of range:'),
  ],

  ScatterAdd([updates, indices], { block, shapes, outputs: [output] }, attrs) {
    const { outer, length, inner, count } = indexingExtents(
      output,
      { dtype: 'int32', shape: shapes[1] },
      attrs,
    );
    const batches = sizeOf(output.shape.slice(0, attrs.batchRank));
    const places = block.op('Reshape', [indices, [batches, count]]);
    const rows = block.op('AddV2', [places, block.op('Mul', [iota(block, batches, 1), length])]);
    // TensorFlow drops only a negative segment.
    const segments = block.op('SelectV2', [isInRange(block, places, length), rows, -1]);
    const slabs = block.op('Reshape', [updates, [batches, outer, count, inner]]);
    const SWAP = [0, 2, 1, 3];
    const sums = block.op('UnsortedSegmentSum', [
      block.op('Transpose', [slabs, SWAP]),
      segments,
      batches * length,
    ]);
    const lines = block.op('Reshape', [sums, [batches, length, outer, inner]]);
    return block.op('Reshape', [block.op('Transpose', [lines, SWAP]), output.shape]);
  },

  // With `after`, `before` is the start of a sentence that goes on with the bad value.
  Check([x], { block }, { bound, before, after }) {
    if (bound === undefined)
      return block.op('CheckNumerics', [x], { message: before.replace(/: found $/, '') });
    if (after === undefined) return checkedIndices(block, x, bound, before);
    const problem = before.endsWith(', in ')
      ? before.replace(/, in $/, ':')
      : `${before.trim()} is out of range:`;
    return checkedIndices(block, x, bound, problem);
  },
};
