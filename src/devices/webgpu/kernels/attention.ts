// Attention and its backward pass, in memory that is linear in the length.

import describeQueries from '../../../../shaders/attention/describe-queries.wgsl';
import merge from '../../../../shaders/attention/merge.wgsl';
import decay from '../../../../shaders/decay.wgsl';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, type Shader } from '../shader.js';
import { inRegisters } from './attention-in-registers.js';
import { inTiles } from './attention-in-tiles.js';
import { Problem, type Passes } from './attention-problem.js';
import { forEach } from './each.js';
import type { Lowered, Tuning } from './tuning.js';

const QUERY_BYTES = 16;
const SHORTEST_PART = 64;

const passesFor = ({ family }: Tuning): Passes => (family === 'register' ? inRegisters : inTiles);

export function attention({ inputs, outputs, attrs }: PrimitiveKernel<'Attention'>, tuning: Tuning): Lowered {
  const [q, k, v, ...extras] = inputs;
  const [problem, passes] = [new Problem({ q, k, v }, extras, attrs, tuning), passesFor(tuning)];
  const { keys, valueDepth: value_depth, work } = problem;
  const wantedParts = Math.max(Math.floor(tuning.busyThreads / passes.threadsPerPart(problem)), 1);
  const part_length = SHORTEST_PART * ceilDiv(keys, SHORTEST_PART * wantedParts);
  const parts = ceilDiv(keys, part_length);
  const scratch = parts > 1 ? outputs.map((output) => new Storage(parts * bytesOf(output))) : [];
  const write = (shader: Shader, [output, sums]: Storage[]): Shader =>
    shader.write('output', output, 'vec4f').write('sums', sums, 'vec2f');
  const results = outputs.map(({ storage }) => storage);

  const attending = passes.forward(problem, parts, (shader) =>
    problem.defineValidKeys(write(shader, parts > 1 ? scratch : results).ints({ parts, part_length })),
  );
  if (parts === 1) return { dispatches: [attending], work };
  const merging = forEach({ size: sizeOf(outputs[0].shape) / 4, width: 1 }, tuning, (shader) => {
    shader.include(decay).include(merge).ints({ parts, value_depth });
    write(shader.read('parts', scratch[0], 'vec4f').read('part_sums', scratch[1], 'vec2f'), results);
  });
  return { dispatches: [attending, merging], scratch, work };
}

export function attentionGrad(
  { inputs, outputs, attrs }: PrimitiveKernel<'AttentionGrad'>,
  tuning: Tuning,
): Lowered {
  const [q, k, v, dy, result, sums, ...extras] = inputs;
  const [dq, dk, dv] = outputs.map(({ storage }) => storage);
  const [problem, passes] = [new Problem({ q, k, v, dy }, extras, attrs, tuning), passesFor(tuning)];
  const size = problem.heads * problem.queries;
  const described = new Storage(size * QUERY_BYTES);
  const describing = forEach({ size, width: 1, isHeavy: true }, tuning, (shader) => {
    problem.define(shader, { dy, result }).include(describeQueries);
    problem.defineValidKeys(
      shader.read('sums', sums.storage, 'vec2f').write('described', described, 'Query'),
    );
  });
  const withQueries = (shader: Shader): Shader => shader.read('described', described, 'Query');
  const dispatches = [
    describing,
    passes.queryGradient(problem, (shader) => withQueries(shader).write('dq', dq, 'vec4f')),
    passes.keyGradient(problem, (shader) =>
      withQueries(shader).write('dk', dk, 'vec4f').write('dv', dv, 'vec4f'),
    ),
  ];
  return { dispatches, scratch: [described], work: 4 * problem.work };
}
