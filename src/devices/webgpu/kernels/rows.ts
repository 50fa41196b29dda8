// Kernels that fold a row and then rewrite it: in one dispatch, or in three where the rows are long.

import decay from '../../../../shaders/decay.wgsl';
import exponential from '../../../../shaders/exponential.wgsl';
import partsSource from '../../../../shaders/reduce/parts.wgsl';
import crossEntropySource from '../../../../shaders/rows/cross-entropy.wgsl';
import foldParts from '../../../../shaders/rows/fold-parts.wgsl';
import moments from '../../../../shaders/rows/moments.wgsl';
import momentsPartial from '../../../../shaders/rows/moments-partial.wgsl';
import normalizeSource from '../../../../shaders/rows/normalize.wgsl';
import rewriteSource from '../../../../shaders/rows/rewrite.wgsl';
import rowSource from '../../../../shaders/rows/row.wgsl';
import softmaxSource from '../../../../shaders/rows/softmax.wgsl';
import softmaxPartial from '../../../../shaders/rows/softmax-partial.wgsl';
import softmaxSums from '../../../../shaders/rows/softmax-sums.wgsl';
import type { ShaderFile } from '../../../protocol/packs.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, Shader, type Dispatch } from '../shader.js';
import { defineFloatLoad, writing } from './access.js';
import { shaderOfWidth, widthFor } from './each.js';
import { includeLibrary } from './scalar-ops.js';
import { dispatchTeams, teamSize } from './team.js';
import { LONGEST_SERIAL_RUN, WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

const LARGEST_PARTIAL_BYTES = 16;

/** What a kernel must know of a whole row before it can rewrite it. */
interface RowFold {
  /** Provides `Partial`, `nothing` and `combine`. */
  definePartial(shader: Shader): Shader;
  /** Provides `fold_quad(partial, values, wanted)`. */
  readonly source: ShaderFile;
}

const SOFTMAX_FOLD: RowFold = {
  definePartial: (shader) => shader.include(decay).include(softmaxPartial),
  source: softmaxSums,
};

/** With this many `vec4`s in each thread's registers, a GPU reads a row of up to 8,192 values only once. */
const MOST_KEPT = 8;

/** A GPU cuts a longer row into parts if there are too few rows to keep it busy. That takes two more dispatches. */
const LONG_ROW = 2 ** 15;

/** `define` provides what shaders/rows/rewrite.wgsl asks for. */
function rowKernel(
  [input, output]: readonly Operand[],
  fold: RowFold,
  tuning: Tuning,
  define: (shader: Shader) => void,
): Lowered {
  const length = output.shape.at(-1) ?? 1;
  const rows = sizeOf(output.shape) / length;
  const team = teamSize(length, tuning);
  // Each step of a thread's running fold takes a `vec4`.
  const forParallelism =
    team > 1 && length > LONG_ROW
      ? Math.floor(Math.min(tuning.busyThreads / (rows * team), length / (16 * team)))
      : 1;
  const parts = Math.max(ceilDiv(length, 4 * LONGEST_SERIAL_RUN * team), forParallelism);
  const part_length = 4 * ceilDiv(length, 4 * parts);
  // A power of two, so that few lengths need a shader of their own.
  const kept =
    team > 1 && parts === 1 ? Math.min(2 ** Math.ceil(Math.log2(ceilDiv(length, 4 * team))), MOST_KEPT) : 0;
  const work = 2 * rows * length * WORK_PER_ELEMENT;

  const overRows = (finish: (shader: Shader) => void): Dispatch => {
    const shader = shaderOfWidth(tuning.threads, widthFor(length)).include(rowSource);
    fold.definePartial(includeLibrary(shader, exponential)).include(fold.source);
    shader.constants({ IN_PARTS: parts > 1 }).ints({ rows, length, parts, part_length });
    finish(defineFloatLoad(shader, 'source', input, 4, tuning));
    return dispatchTeams(shader, rows * parts, team, tuning);
  };
  const [partials, totals] =
    parts > 1 ? [rows * parts, rows].map((count) => new Storage(count * LARGEST_PARTIAL_BYTES)) : [];
  const rewriting = overRows((shader) => {
    if (totals) shader.read('totals', totals, 'Partial');
    shader.define(
      `fn whole_fold(row: Row, own: Partial) -> Partial { return ${totals ? 'totals[row.index]' : 'own'}; }`,
    );
    const store = writing(shader, 'output', output, widthFor(length));
    shader.define(`fn store(at: i32, values: Floats) { ${store('at', 'values')} }`);
    define(shader.include(rewriteSource, { lane: 4, kept }).constants({ KEPT: kept }));
  });
  if (!totals) return { dispatches: [rewriting], work };

  const folding = overRows((shader) => shader.include(foldParts).write('parts', partials, 'Partial'));
  const combining = fold.definePartial(new Shader(tuning.threads)).include(partsSource).ints({ rows, parts });
  combining.read('parts', partials, 'Partial').write('totals', totals, 'Partial');
  combining.define('fn finish(row: i32, partial: Partial) { totals[row] = partial; }');
  return {
    dispatches: [folding, dispatchTeams(combining, rows, teamSize(parts, tuning), tuning), rewriting],
    scratch: [partials, totals],
    work,
  };
}

export function softmax(
  { op, inputs, outputs }: PrimitiveKernel<'Softmax' | 'LogSoftmax'>,
  tuning: Tuning,
): Lowered {
  return rowKernel([inputs[0], outputs[0]], SOFTMAX_FOLD, tuning, (shader) =>
    shader.include(softmaxSource).constants({ LOGARITHM: op === 'LogSoftmax' }),
  );
}

export function crossEntropy(
  { inputs, outputs, attrs }: PrimitiveKernel<'CrossEntropy'>,
  tuning: Tuning,
): Lowered {
  const [logits, labels] = inputs;
  const [losses, slopes] = outputs;
  return rowKernel([logits, slopes], SOFTMAX_FOLD, tuning, (shader) => {
    shader
      .include(crossEntropySource)
      .ints({ ignores: Number(attrs.ignoreLabel !== undefined), ignored_label: attrs.ignoreLabel ?? 0 })
      .read('labels', labels.storage, 'i32')
      .write('losses', losses.storage, 'f32')
      .guarded();
  });
}

export function normalize({ inputs, outputs, attrs }: PrimitiveKernel<'Normalize'>, tuning: Tuning): Lowered {
  const [x, gain, offset] = inputs;
  const [y, means, inverses] = outputs;
  const fold: RowFold = {
    definePartial: (shader) => shader.include(momentsPartial).constants({ CENTERED: attrs.centered }),
    source: moments,
  };
  return rowKernel([x, y], fold, tuning, (shader) => {
    shader.include(normalizeSource).floats({ epsilon: attrs.epsilon }).read('gain', gain.storage, 'vec4f');
    if (offset) shader.read('offset', offset.storage, 'vec4f');
    shader.define(`fn offset_at(quad: i32) -> vec4f { return ${offset ? 'offset[quad]' : 'vec4f()'}; }`);
    shader.write('means', means.storage, 'f32').write('inverses', inverses.storage, 'f32');
  });
}
