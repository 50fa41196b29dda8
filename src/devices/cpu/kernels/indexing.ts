import { bytesPerElement, isFloat } from '../../../protocol/dtype.js';
import { indexingExtents } from '../../../protocol/primitives/kernels.js';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { Format, LONGEST_SERIAL_RUN } from '../assembly/codes.js';
import { doubles, hasSimd, type Job, type Lowered, type Word } from '../job.js';

function checking(kernel: 'checkRange' | 'checkFinite', x: Operand, output: Operand, bound = 0): Job {
  const units = sizeOf(x.shape);
  // Its work is left out so that one thread does it, and the same bad value is reported on every run.
  return { kernel, units, work: 0, args: [x.storage, output.storage, bound] };
}

export function check({
  inputs: [x],
  outputs: [output],
  attrs: { bound },
}: PrimitiveKernel<'Check'>): Lowered {
  return { jobs: [checking(bound === undefined ? 'checkFinite' : 'checkRange', x, output, bound)] };
}

export function gather({
  inputs: [x, indices],
  outputs: [output, checked],
  attrs,
}: PrimitiveKernel<'Gather'>): Lowered {
  const { outer, length, inner, count } = indexingExtents(x, indices, attrs);
  const units = sizeOf(output.shape) / inner;
  const args = [
    x.storage,
    checked.storage,
    output.storage,
    outer,
    length,
    bytesOf({ ...x, shape: [inner] }),
    count,
  ];
  return {
    jobs: [
      checking('checkRange', indices, checked, length),
      { kernel: 'gather', units, work: units * (2 + inner / 4), args },
    ],
  };
}

export function scatterAdd({
  inputs: [updates, indices],
  outputs: [output],
  attrs,
}: PrimitiveKernel<'ScatterAdd'>): Lowered {
  const { outer, length, inner, count } = indexingExtents(output, indices, attrs);
  const units = sizeOf(output.shape) / (length * inner);
  const areFloats = isFloat(output.dtype);
  const args = [updates.storage, indices.storage, output.storage, outer, length, inner, count];
  const work = units * count * (4 + inner / 4);
  if (!hasSimd(output.dtype))
    return { jobs: [{ kernel: 'scatterAddEach', units, work, args: [...args, Format[output.dtype]] }] };
  const adding = (places: Word, totals: Word): Job => ({
    kernel: 'scatterAdd',
    units,
    work,
    args: [...args, areFloats, places, totals],
  });
  if (!areFloats || count <= LONGEST_SERIAL_RUN) return { jobs: [adding(0, 0)] };

  const batches = units / outer;
  const places = new Storage(batches * length * bytesPerElement('int32'));
  const totals = doubles(units * Math.floor(count / LONGEST_SERIAL_RUN) * inner);
  const finding: Job = {
    kernel: 'findCrowdedRows',
    units: batches,
    work: batches * (count + length),
    args: [indices.storage, places, length, count],
  };
  return { jobs: [finding, adding(places, totals)], scratch: [places, totals] };
}
