// A stable merge sort along rows.

import mergeRuns from '../../../../shaders/indexing/merge-runs.wgsl';
import sortRuns from '../../../../shaders/indexing/sort-runs.wgsl';
import sortedIndices from '../../../../shaders/indexing/sorted-indices.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { wgslType } from '../shader.js';
import { forEach } from './each.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

const PAIR_BYTES = 8;

/** Counting is quadratic, but while it is this little work it beats the dispatches that merging takes. */
const COUNTING_WORK = { register: 2 ** 14, workgroup: 2 ** 22, subgroup: 2 ** 22 };
const SHORTEST_RUN = 8;
const LONGEST_RUN = 512;

/** Leaves each row of `length` elements in `sorted`, as pairs of a key and an index in the row. */
export function sortRows(
  source: Operand,
  length: number,
  descending: boolean,
  tuning: Tuning,
): Required<Lowered> & { sorted: Storage } {
  const size = sizeOf(source.shape);
  const range = { size, width: 1 } as const;
  const type = wgslType(source.dtype);
  const firstRun = Math.min(
    Math.max(Math.floor(COUNTING_WORK[tuning.family] / size), SHORTEST_RUN),
    LONGEST_RUN,
  );
  const scratch = (length > firstRun ? [0, 1] : [0]).map(() => new Storage(size * PAIR_BYTES));
  let [sorted, spare] = scratch;

  const dispatches = [
    forEach(range, tuning, (shader) => {
      shader
        .include(sortRuns, { type })
        .ints({ length, run_length: firstRun, descending: Number(descending) });
      shader.read('source', source.storage, type).write('sorted', sorted, 'vec2i');
    }),
  ];
  for (let run_length = firstRun; run_length < length; run_length *= 2) {
    [sorted, spare] = [spare, sorted];
    dispatches.push(
      forEach(range, tuning, (shader) => {
        shader
          .include(mergeRuns)
          .ints({ length, run_length })
          .read('runs', spare, 'vec2i')
          .write('sorted', sorted, 'vec2i');
      }),
    );
  }
  return { dispatches, scratch, sorted, work: size * dispatches.length ** 2 * WORK_PER_ELEMENT };
}

export function argSort(
  { inputs: [x], outputs: [output], attrs }: PrimitiveKernel<'ArgSort'>,
  tuning: Tuning,
): Lowered {
  const length = x.shape.at(-1)!;
  const { sorted, dispatches, ...rest } = sortRows(x, length, attrs.descending, tuning);
  const copying = forEach({ size: sizeOf(output.shape), width: 1 }, tuning, (shader) => {
    shader.include(sortedIndices).ints({ length, count: attrs.count });
    shader.read('sorted', sorted, 'vec2i').write('output', output.storage, 'i32');
  });
  return { ...rest, dispatches: [...dispatches, copying] };
}
