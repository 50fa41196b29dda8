// A stable merge sort along rows. Where only the first few are wanted, each run keeps no more than those.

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

/** A dispatch costs a GPU more than a few searches do. Runs that are cut short lose most pairs at their first search. */
const WAYS = { cutShort: 16, whole: { register: 2, workgroup: 4, subgroup: 4 } };

/** Leaves the first `count` of each row of `length` elements in `sorted`, as pairs of a key and an index in the row. */
export function sortRows(
  source: Operand,
  { length, count = length, descending = false }: { length: number; count?: number; descending?: boolean },
  tuning: Tuning,
): Required<Lowered> & { sorted: Storage } {
  const size = sizeOf(source.shape);
  const type = wgslType(source.dtype);
  // Counting ends once an element is known to be too late, so a long run costs little where few are kept.
  const shortest = count <= 8 * SHORTEST_RUN ? 8 * Math.min(count, 2 * SHORTEST_RUN) : SHORTEST_RUN;
  let span = Math.min(Math.max(Math.floor(COUNTING_WORK[tuning.family] / size), shortest), LONGEST_RUN);
  /** Runs of `span` elements each keep `kept` pairs, and a row of them takes `stride`. */
  const runsOf = (): { kept: number; stride: number } => {
    const kept = Math.min(span, count);
    return { kept, stride: Math.floor(length / span) * kept + Math.min(length % span, kept) };
  };
  const bytes = (size / length) * runsOf().stride * PAIR_BYTES;
  const scratch = (length > span ? [0, 1] : [0]).map(() => new Storage(bytes));
  let [sorted, spare] = scratch;

  const dispatches = [
    forEach({ size, width: 1 }, tuning, (shader) => {
      shader.include(sortRuns, { type }).ints({ length, span, ...runsOf(), descending: Number(descending) });
      shader.read('source', source.storage, type).write('sorted', sorted, 'vec2i');
    }),
  ];
  let work = size * runsOf().kept;
  while (span < length) {
    const { kept: old_kept, stride: old_stride } = runsOf();
    const [pairs, ways] = [
      (size / length) * old_stride,
      count <= span ? WAYS.cutShort : WAYS.whole[tuning.family],
    ];
    [sorted, spare, span] = [spare, sorted, span * ways];
    work += pairs * ways * Math.log2(2 * old_kept);
    dispatches.push(
      forEach({ size: pairs, width: 1 }, tuning, (shader) => {
        shader.include(mergeRuns).ints({ old_kept, old_stride, ways, ...runsOf() });
        shader.read('runs', spare, 'vec2i').write('sorted', sorted, 'vec2i');
      }),
    );
  }
  return { dispatches, scratch, sorted, work: work * WORK_PER_ELEMENT };
}

export function argSort(
  { inputs: [x], outputs: [output], attrs }: PrimitiveKernel<'ArgSort'>,
  tuning: Tuning,
): Lowered {
  const { sorted, dispatches, ...rest } = sortRows(x, { length: x.shape.at(-1)!, ...attrs }, tuning);
  const copying = forEach({ size: sizeOf(output.shape), width: 1 }, tuning, (shader) => {
    shader.include(sortedIndices).read('sorted', sorted, 'vec2i').write('output', output.storage, 'i32');
  });
  return { ...rest, dispatches: [...dispatches, copying] };
}
