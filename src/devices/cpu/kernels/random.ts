import { sizeOf } from '../../../protocol/shape.js';
import type { PrimitiveKernel } from '../../kernel.js';
import { Distribution } from '../assembly/codes.js';
import type { Lowered } from '../job.js';

export function random({
  attrs: { shape, distribution, range, stream },
  inputs: [keys],
  outputs: [output],
}: PrimitiveKernel<'Random'>): Lowered {
  const { key = [0, 0], call } = stream;
  const units = Math.ceil(sizeOf(output.shape) / 4);
  const args = [
    output.storage,
    keys?.storage ?? key,
    Math.ceil(sizeOf(shape) / 4),
    [call, Math.floor(call / 2 ** 32)],
    Distribution[distribution],
    range,
  ];
  return { jobs: [{ kernel: 'random', units, work: 20 * units, args }] };
}
