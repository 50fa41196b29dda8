// What every attention kernel is told of its sizes, its operands and its mask.

import scores from '../../../../shaders/attention/scores.wgsl';
import decay from '../../../../shaders/decay.wgsl';
import { isBool } from '../../../protocol/dtype.js';
import type { Attention } from '../../../protocol/primitives/kernels.js';
import type { Operand } from '../../kernel.js';
import { broadcastLayout } from '../../layout.js';
import type { Dispatch, Shader } from '../shader.js';
import { defineFloatLoad, reading } from './access.js';
import type { Tuning } from './tuning.js';

/** A score costs about this many multiply-adds of a tiled product for each value of its depth. */
const WORK_PER_DEPTH = 4;

/** Binds what a pass reads and writes besides q, k, v and dy. */
export type Bind = (shader: Shader) => void;

/** The three passes that walk the scores, in the forms of one family of kernels. */
export interface Passes {
  /** How many threads the forward pass has for each part of the keys. */
  threadsPerPart(problem: Problem): number;
  forward(problem: Problem, parts: number, bind: Bind): Dispatch;
  queryGradient(problem: Problem, bind: Bind): Dispatch;
  keyGradient(problem: Problem, bind: Bind): Dispatch;
}

export class Problem {
  /** Heads count across the batch. Each `group` of the queries' heads shares one of the keys'. */
  readonly heads: number;
  readonly group: number;
  readonly queries: number;
  readonly keys: number;
  /** In `vec4`s. */
  readonly depth: number;
  readonly valueDepth: number;
  readonly work: number;
  readonly #lengths?: Operand;
  readonly #mask?: Operand;
  readonly #attrs: Attention;

  constructor(
    readonly operands: Readonly<Record<string, Operand>>,
    extras: readonly Operand[],
    attrs: Attention,
    readonly tuning: Tuning,
  ) {
    this.#attrs = attrs;
    const [q, k, v] = [operands.q.shape, operands.k.shape, operands.v.shape];
    [this.heads, this.group, this.queries, this.keys] = [q[0] * q[1], q[1] / k[1], q[2], k[2]];
    [this.depth, this.valueDepth] = [q[3] / 4, v[3] / 4];
    this.work = this.heads * this.queries * this.keys * (q[3] + v[3]) * WORK_PER_DEPTH;
    [this.#lengths, this.#mask] = attrs.hasLengths ? extras : [undefined, ...extras];
  }

  define(shader: Shader, reads = this.operands): Shader {
    const { queries, keys, group } = this;
    const { scale, causal, window = keys } = this.#attrs;
    shader.include(decay).include(scores).constants({ DEPTH: this.depth, VALUE_DEPTH: this.valueDepth });
    shader
      .floats({ scale })
      .ints({ queries, keys, causal: Number(causal), window, batch_heads: this.operands.q.shape[1], group });
    for (const name in reads) defineFloatLoad(shader, name, reads[name], 4, this.tuning);
    return this.#defineMask(shader);
  }

  defineValidKeys(shader: Shader): void {
    if (this.#lengths) shader.read('lengths', this.#lengths.storage, 'i32');
    shader.define(
      `fn valid_keys(batch: i32) -> i32 { return ${this.#lengths ? 'lengths[batch]' : 'params.keys'}; }`,
    );
  }

  #defineMask(shader: Shader): Shader {
    const mask = this.#mask;
    const [mask_batch, mask_head, mask_query, mask_key] = mask
      ? broadcastLayout(mask, this.operands.q.shape.with(3, this.keys)).strides
      : [0, 0, 0, 0];
    const entry = mask && reading(shader, 'mask', mask, 1)('at');
    const masked = !mask
      ? 'score'
      : isBool(mask.dtype)
        ? `select(-infinity(), score, ${entry} != 0)`
        : `score + ${entry}`;
    shader.ints({ mask_batch, mask_head, mask_query, mask_key });
    return shader.define(`fn masked(score: f32, at: i32) -> f32 { return ${masked}; }`);
  }
}
