import checkSource from '../../../../shaders/check.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import type { PrimitiveKernel } from '../../../worker/plan.js';
import { forEach } from './each.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

export function check(
  { inputs: [x], outputs: [output], attrs }: PrimitiveKernel<'Check'>,
  tuning: Tuning,
): Lowered {
  const { bound } = attrs;
  const size = sizeOf(x.shape);
  const dispatch = forEach({ size, width: 1 }, tuning, (shader) => {
    shader
      .include(checkSource, { property: bound === undefined ? 'finite' : 'range' })
      .ints({ bound: bound ?? 0 });
    shader.read('source', x.storage, 'i32').write('output', output.storage, 'i32');
    shader.guarded();
  });
  return { dispatches: [dispatch], work: size * WORK_PER_ELEMENT };
}
