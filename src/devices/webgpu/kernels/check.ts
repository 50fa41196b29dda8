import checkSource from '../../../../shaders/check.wgsl';
import guardSource from '../../../../shaders/guard.wgsl';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import type { GuardKernel, PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, Shader } from '../shader.js';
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

/** The loss, the output and the status buffer. */
const OWN_STORAGES = 3;

/** A thread checks at least this many elements of the largest tensor, so that starting it is worth while. */
const ELEMENTS_PER_THREAD = 16;

export function guard({ loss, output, values, limit, maxStorages }: GuardKernel, tuning: Tuning): Lowered {
  const count = maxStorages - OWN_STORAGES;
  // Spare bindings repeat a tensor with a size of 0, so that one pipeline serves every model.
  const spare = { ...(loss ?? values[0]), size: 0 };
  const dispatches = indicesUpTo(Math.max(ceilDiv(values.length, count), 1)).map((part) => {
    const own = indicesUpTo(count).map((i) => values[part * count + i] ?? spare);
    const largest = Math.max(...own.map(({ size }) => size), 1);
    const threads = Math.min(ceilDiv(largest, ELEMENTS_PER_THREAD), 4 * tuning.busyThreads);
    const workgroups = ceilDiv(threads, tuning.threads);
    const shader = new Shader(tuning.threads)
      .include(guardSource, { value: count })
      .guarded()
      .floats({ limit })
      .ints({ stride: workgroups * tuning.threads, loss_size: loss?.size ?? 0 })
      .read('loss', spare.storage, 'i32')
      .write('output', output, 'i32');
    own.forEach(({ storage, size, index }, i) =>
      shader.read(`value${i}`, storage, 'vec4i').ints({ [`size${i}`]: size, [`place${i}`]: index }),
    );
    return shader.dispatch(workgroups);
  });
  return { dispatches, work: values.reduce((total, { size }) => total + size, 0) * WORK_PER_ELEMENT };
}
