import randomSource from '../../../../shaders/random.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import type { PrimitiveKernel } from '../../kernel.js';
import { wgslType } from '../shader.js';
import { forEach } from './each.js';
import { includeLibrary } from './scalar-ops.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

export function random(
  { attrs, inputs: [keys], outputs: [output] }: PrimitiveKernel<'Random'>,
  tuning: Tuning,
): Lowered {
  const { distribution, range } = attrs;
  const { key = [0, 0], call } = attrs.stream;
  const size = sizeOf(output.shape);
  const dispatch = forEach({ size, width: 4 }, tuning, (shader) => {
    includeLibrary(shader).include(randomSource, { distribution, lane: 4 });
    shader.ints({
      range,
      key_low: key[0],
      key_high: key[1],
      call_low: call | 0,
      call_high: Math.floor(call / 2 ** 32),
    });
    shader.define(
      `fn key_at(index: i32) -> vec2i { return ${keys ? 'keys[index / params.per_key]' : 'vec2i(params.key_low, params.key_high)'}; }`,
    );
    shader.define(`fn place_of(index: i32) -> i32 { return index${keys ? ' % params.per_key' : ''}; }`);
    if (keys) shader.read('keys', keys.storage, 'vec2i').ints({ per_key: sizeOf(attrs.shape) });
    shader.write('output', output.storage, wgslType(output.dtype, 4));
  });
  return { dispatches: [dispatch], work: 2 * size * WORK_PER_ELEMENT };
}
