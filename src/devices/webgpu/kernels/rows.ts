// Kernels that fold a row and then rewrite it, in one dispatch.

import exponential from '../../../../shaders/exponential.wgsl';
import crossEntropySource from '../../../../shaders/rows/cross-entropy.wgsl';
import decay from '../../../../shaders/rows/decay.wgsl';
import normalizeSource from '../../../../shaders/rows/normalize.wgsl';
import rowSource from '../../../../shaders/rows/row.wgsl';
import softmaxSums from '../../../../shaders/rows/softmax-sums.wgsl';
import softmaxSource from '../../../../shaders/rows/softmax.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import type { Operand, PrimitiveKernel } from '../../../worker/plan.js';
import type { Shader } from '../shader.js';
import { shaderOfWidth, widthFor } from './each.js';
import { includeLibrary } from './scalar-ops.js';
import { dispatchTeams, teamSize } from './team.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

function rowKernel(output: Operand, tuning: Tuning, define: (shader: Shader) => void): Lowered {
  const length = output.shape.at(-1) ?? 1;
  const rows = sizeOf(output.shape) / length;
  const shader = shaderOfWidth(tuning.threads, widthFor(length)).include(rowSource, { lane: 4 });
  define(includeLibrary(shader, exponential)
    .ints({ rows, length })
    .write('output', output.storage, 'Floats'));
  const dispatch = dispatchTeams(shader, rows, teamSize(length, tuning), tuning);
  return { dispatches: [dispatch], work: 2 * rows * length * WORK_PER_ELEMENT };
}

export function softmax(
  { op, inputs, outputs }: PrimitiveKernel<'Softmax' | 'LogSoftmax'>,
  tuning: Tuning,
): Lowered {
  return rowKernel(outputs[0], tuning, (shader) => {
    shader
      .include(decay)
      .include(softmaxSums)
      .include(softmaxSource)
      .constants({ LOGARITHM: op === 'LogSoftmax' });
    shader.read('logits', inputs[0].storage, 'vec4f');
  });
}

export function crossEntropy(
  { inputs, outputs, attrs }: PrimitiveKernel<'CrossEntropy'>,
  tuning: Tuning,
): Lowered {
  const [logits, labels] = inputs;
  const [losses, slopes] = outputs;
  return rowKernel(slopes, tuning, (shader) => {
    shader
      .include(decay)
      .include(softmaxSums)
      .include(crossEntropySource)
      .ints({ ignores: Number(attrs.ignoreLabel !== undefined), ignored_label: attrs.ignoreLabel ?? 0 })
      .read('logits', logits.storage, 'vec4f')
      .read('labels', labels.storage, 'i32')
      .write('losses', losses.storage, 'f32')
      .guarded();
  });
}

export function normalize({ inputs, outputs, attrs }: PrimitiveKernel<'Normalize'>, tuning: Tuning): Lowered {
  const [x, gain, offset] = inputs;
  const [y, means, inverses] = outputs;
  return rowKernel(y, tuning, (shader) => {
    shader
      .include(normalizeSource)
      .constants({ CENTERED: attrs.centered })
      .floats({ epsilon: attrs.epsilon });
    shader.read('source', x.storage, 'vec4f').read('gain', gain.storage, 'vec4f');
    if (offset) shader.read('offset', offset.storage, 'vec4f');
    shader.define(`fn offset_at(quad: i32) -> vec4f { return ${offset ? 'offset[quad]' : 'vec4f()'}; }`);
    shader.write('means', means.storage, 'f32').write('inverses', inverses.storage, 'f32');
  });
}
