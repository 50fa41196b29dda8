// Attention and its backward pass, in memory that is linear in the length.

import describeQueries from '../../../../shaders/attention/describe-queries.wgsl';
import forward from '../../../../shaders/attention/forward.wgsl';
import keyGradient from '../../../../shaders/attention/key-gradient.wgsl';
import merge from '../../../../shaders/attention/merge.wgsl';
import queryGradient from '../../../../shaders/attention/query-gradient.wgsl';
import scores from '../../../../shaders/attention/scores.wgsl';
import decay from '../../../../shaders/rows/decay.wgsl';
import { isBool } from '../../../protocol/dtype.js';
import type { ShaderFile } from '../../../protocol/packs.js';
import type { Attention } from '../../../protocol/primitives/kernels.js';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { broadcastLayout } from '../../layout.js';
import { ceilDiv, type Dispatch, type Shader } from '../shader.js';
import { reading } from './access.js';
import { forEach } from './each.js';
import type { Lowered, Tuning } from './tuning.js';

const QUERY_BYTES = 16;
const SHORTEST_PART = 64;

/**
 * A software adapter is slowed by loads and cannot run out of registers. Doubling its figure triples the time to
 * compile.
 */
const MOST_QUADS_IN_REGISTERS = 64;

/** A score costs about this many multiply-adds of a tiled product for each value of its depth. */
const WORK_PER_DEPTH = 4;

interface Pass {
  readonly source: ShaderFile;
  /** How many heads have how many rows to be shared out among the threads. */
  readonly heads: number;
  readonly length: number;
  readonly reads: Readonly<Record<string, Operand>>;
  define(shader: Shader): void;
}

class Problem {
  readonly heads: number;
  readonly queries: number;
  readonly keys: number;
  readonly work: number;
  readonly #lengths?: Operand;
  readonly #mask?: Operand;
  readonly #operands: readonly Operand[];
  readonly #attrs: Attention;
  readonly #tuning: Tuning;

  constructor(operands: readonly Operand[], extras: readonly Operand[], attrs: Attention, tuning: Tuning) {
    this.#operands = operands;
    this.#attrs = attrs;
    this.#tuning = tuning;
    const [q, k, v] = operands;
    [this.heads, this.queries, this.keys] = [q.shape[0] * q.shape[1], q.shape[2], k.shape[2]];
    this.work = this.heads * this.queries * this.keys * (q.shape[3] + v.shape[3]) * WORK_PER_DEPTH;
    [this.#lengths, this.#mask] = attrs.hasLengths ? extras : [undefined, ...extras];
  }

  dispatch({ source, heads, length, reads, define }: Pass): Dispatch {
    const [q, k, v] = this.#operands;
    const [d, e] = [q.shape[3] / 4, v.shape[3] / 4];
    const isShared = this.#tuning.family === 'register' && length > 1;
    const r = isShared ? Math.min(Math.max(Math.floor(MOST_QUADS_IN_REGISTERS / (d + e)), 1), 4) : 1;
    return forEach({ size: heads * ceilDiv(length, r), width: 1, isHeavy: true }, this.#tuning, (shader) => {
      shader.include(decay).include(scores).include(source, { r, d, e });
      shader.constants({ ROWS: r, DEPTH: d, VALUE_DEPTH: e }).floats({ scale: this.#attrs.scale });
      shader.ints({ queries: this.queries, keys: this.keys, causal: Number(this.#attrs.causal) });
      shader.ints({ batch_heads: q.shape[1], group: q.shape[1] / k.shape[1] });
      for (const name in reads) shader.read(name, reads[name].storage, 'vec4f');
      this.#defineMask(shader);
      define(shader);
    });
  }

  defineValidKeys(shader: Shader): void {
    if (this.#lengths) shader.read('lengths', this.#lengths.storage, 'i32');
    shader.define(
      `fn valid_keys(batch: i32) -> i32 { return ${this.#lengths ? 'lengths[batch]' : 'params.keys'}; }`,
    );
  }

  #defineMask(shader: Shader): void {
    const shape = this.#operands[0].shape.with(3, this.keys);
    const [mask_batch, mask_head, mask_query, mask_key] = this.#mask
      ? broadcastLayout(this.#mask, shape).strides
      : [0, 0, 0, 0];
    const entry = this.#mask && reading(shader, 'mask', this.#mask, 1)('at');
    const masked = !this.#mask
      ? 'score'
      : isBool(this.#mask.dtype)
        ? `select(-infinity(), score, ${entry} != 0)`
        : `score + ${entry}`;
    shader.ints({ mask_batch, mask_head, mask_query, mask_key });
    shader.define(`fn masked(score: f32, at: i32) -> f32 { return ${masked}; }`);
  }
}

export function attention({ inputs, outputs, attrs }: PrimitiveKernel<'Attention'>, tuning: Tuning): Lowered {
  const [q, k, v, ...extras] = inputs;
  const problem = new Problem([q, k, v], extras, attrs, tuning);
  const { heads, queries, keys, work } = problem;
  const wantedParts = Math.floor(Math.min(tuning.busyThreads / 8 / (heads * queries), keys / SHORTEST_PART));
  const part_length = ceilDiv(keys, Math.max(wantedParts, 1));
  const parts = ceilDiv(keys, part_length);
  const scratch = parts > 1 ? outputs.map((output) => new Storage(parts * bytesOf(output))) : [];
  const write = (shader: Shader, [output, sums]: Storage[]): Shader =>
    shader.write('output', output, 'vec4f').write('sums', sums, 'vec2f');
  const results = outputs.map(({ storage }) => storage);

  const attending = problem.dispatch({
    source: forward,
    heads: heads * parts,
    length: queries,
    reads: { q, k, v },
    define: (shader) =>
      problem.defineValidKeys(write(shader, parts > 1 ? scratch : results).ints({ parts, part_length })),
  });
  if (parts === 1) return { dispatches: [attending], work };
  const merging = forEach({ size: sizeOf(outputs[0].shape) / 4, width: 1 }, tuning, (shader) => {
    shader
      .include(decay)
      .include(merge)
      .ints({ parts, value_depth: v.shape[3] / 4 });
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
  const problem = new Problem([q, k, v], extras, attrs, tuning);
  const { heads, queries, keys, work } = problem;
  const described = new Storage(heads * queries * QUERY_BYTES);
  const reads = { q, k, v, dy };
  const passes: Pass[] = [
    {
      source: describeQueries,
      heads: heads * queries,
      length: 1,
      reads: { dy, result },
      define: (shader) =>
        problem.defineValidKeys(
          shader.read('sums', sums.storage, 'vec2f').write('described', described, 'Query'),
        ),
    },
    {
      source: queryGradient,
      heads,
      length: queries,
      reads,
      define: (shader) => shader.read('described', described, 'Query').write('dq', dq, 'vec4f'),
    },
    {
      source: keyGradient,
      heads: k.shape[0] * k.shape[1],
      length: keys,
      reads,
      define: (shader) =>
        shader.read('described', described, 'Query').write('dk', dk, 'vec4f').write('dv', dv, 'vec4f'),
    },
  ];
  return { dispatches: passes.map((pass) => problem.dispatch(pass)), scratch: [described], work: 4 * work };
}
