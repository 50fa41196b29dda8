// The kernels under linear algebra and the FFT. The page cuts a large matrix into blocks for them; see linalg/blocked.ts.

import cholesky from '../../../../shaders/science/cholesky.wgsl';
import fftSource from '../../../../shaders/science/fft.wgsl';
import jacobi from '../../../../shaders/science/jacobi.wgsl';
import lu from '../../../../shaders/science/lu.wgsl';
import prepare from '../../../../shaders/science/prepare.wgsl';
import qr from '../../../../shaders/science/qr.wgsl';
import substitute from '../../../../shaders/science/substitute.wgsl';
import sums from '../../../../shaders/science/sums.wgsl';
import teamSource from '../../../../shaders/science/team.wgsl';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { fftPasses } from '../../fft-passes.js';
import type { PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, Shader, type Dispatch } from '../shader.js';
import { forEach } from './each.js';
import { includeLibrary } from './scalar-ops.js';
import { dispatchTeams, teamSize } from './team.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

const METHODS = { cholesky, lu, qr, jacobi };

export function factor(
  { inputs: [x], outputs: [y, extras], attrs: { method } }: PrimitiveKernel<'Factor'>,
  tuning: Tuning,
): Lowered {
  const [size, [count, length]] = [sizeOf(x.shape), x.shape.slice(-2)];
  const bound = (shader: Shader, type: 'f32' | 'vec4f' = 'f32'): Shader =>
    shader.write('rows', y.storage, type).write('extras', extras.storage, 'f32').ints({ count, length });
  const copying = forEach({ size, width: 1 }, tuning, (shader) =>
    bound(shader.include(prepare).read('source', x.storage, 'f32'))
      .ints({ extra_count: size / count })
      .constants({ PERMUTES: method === 'lu' }),
  );
  const pairs = method === 'jacobi' ? ceilDiv(count, 2) : 1;
  const width = method === 'jacobi' && length % 4 === 0 ? 4 : 1;
  const [teams, team] = [
    (size / count / length) * pairs,
    teamSize(4 * Math.max(length / width - 8, 0), tuning),
  ];
  const working = (round: number): Dispatch => {
    const shader = bound(
      includeLibrary(new Shader(team > 1 ? team : Math.min(tuning.threads, 64))),
      width > 1 ? 'vec4f' : 'f32',
    );
    shader.include(teamSource).include(METHODS[method]).ints({ round, teams });
    if (method === 'jacobi')
      shader
        .constants({ WIDTH: width })
        .define(
          width > 1
            ? 'fn inner(a: vec4f, b: vec4f) -> f32 { return dot(a, b); }'
            : 'fn inner(a: f32, b: f32) -> f32 { return a * b; }',
        );
    if (method !== 'lu') shader.include(sums);
    shader.define(
      `fn is_spare(id: Invocation) -> bool { return ${team > 1 ? 'false' : 'thread_index(id) >= params.teams'}; }`,
    );
    shader.define(`fn meet() { ${team > 1 ? 'storageBarrier(); workgroupBarrier();' : ''} }`);
    return dispatchTeams(shader, teams, team, tuning);
  };
  return {
    dispatches: [copying, ...indicesUpTo(2 * pairs - 1).map(working)],
    work: size * count * WORK_PER_ELEMENT,
  };
}

export function triangularSolve(
  { inputs: [a, b], outputs: [x] }: PrimitiveKernel<'TriangularSolve'>,
  tuning: Tuning,
): Lowered {
  const [size, [length, columns]] = [sizeOf(b.shape), b.shape.slice(-2)];
  const dispatch = forEach({ size: size / length, width: 1, isHeavy: true }, tuning, (shader) =>
    shader
      .include(substitute)
      .ints({ length, columns })
      .read('a', a.storage, 'f32')
      .read('b', b.storage, 'f32')
      .write('x', x.storage, 'f32'),
  );
  return { dispatches: [dispatch], work: size * length * WORK_PER_ELEMENT };
}

export function fft(kernel: PrimitiveKernel<'Fft'>, tuning: Tuning): Lowered {
  const { passes, scratch, size, length } = fftPasses(kernel);
  const dispatches = passes.map(({ radix, stride, from, to }) =>
    forEach({ size: size / radix, width: 1 }, tuning, (shader) => {
      includeLibrary(shader).include(fftSource, { to: radix, from: radix }).constants({ RADIX: radix });
      shader.ints({ length, stride }).read('source', from, 'vec2f').write('output', to, 'vec2f');
    }),
  );
  return { dispatches, scratch, work: 2 * size * passes.length * WORK_PER_ELEMENT };
}
