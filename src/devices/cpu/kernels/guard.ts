import { FLOAT32_MAX } from '../../../protocol/dtype.js';
import { floatWord } from '../../constants.js';
import type { Checked, GuardKernel } from '../../kernel.js';
import type { Job, Lowered } from '../job.js';

const checking = ({ storage, size, index }: Checked, limit: number): Job => ({
  kernel: 'checkMagnitudes',
  units: size,
  work: size / 8,
  args: [storage, floatWord(limit), index],
});

/** The last report is the one that counts, so the first tensor is checked last. */
export function guard({ loss, output, values, limit }: GuardKernel): Lowered {
  const jobs = values.map((value) => checking(value, limit)).reverse();
  if (!loss) return { jobs };
  const copy: Job = { kernel: 'copyArray', units: loss.size, work: 0, args: [output, loss.storage] };
  return { jobs: [...jobs, checking(loss, FLOAT32_MAX), copy] };
}
