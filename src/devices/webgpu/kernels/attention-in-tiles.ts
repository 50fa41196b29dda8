// Attention for GPUs, as small matrix products through workgroup memory.

import decode from '../../../../shaders/attention/tiled/decode.wgsl';
import forward from '../../../../shaders/attention/tiled/forward.wgsl';
import gradients from '../../../../shaders/attention/tiled/gradients.wgsl';
import keyGradient from '../../../../shaders/attention/tiled/key-gradient.wgsl';
import products from '../../../../shaders/attention/tiled/products.wgsl';
import queryGradient from '../../../../shaders/attention/tiled/query-gradient.wgsl';
import rows from '../../../../shaders/attention/tiled/rows.wgsl';
import tileSource from '../../../../shaders/attention/tiled/tile.wgsl';
import weightedSums from '../../../../shaders/attention/tiled/weighted-sums.wgsl';
import { ceilDiv, Shader } from '../shader.js';
import { stagesHalves } from './access.js';
import type { Passes, Problem } from './attention-problem.js';

/** Up to this many queries for a head of the keys, a tile would be mostly empty. */
const FEW_QUERIES = 16;
const DECODING_THREADS = 128;

/** A thread's sums are four rows of up to this many `vec4`s, which is 64 registers. */
const MOST_QUADS = 4;

const powerOfTwoFrom = (x: number): number => 2 ** Math.ceil(Math.log2(x));
const powerOfTwoUpTo = (x: number): number => 2 ** Math.floor(Math.log2(x));

const shaderFor = (problem: Problem, threads: number): Shader =>
  problem.define(new Shader(threads)).include(rows).constants({ GROUP: problem.group });

/** Half of the workgroup memory holds the weights, at 64 bytes for each thread, and the other half is the slab. */
class Tile {
  readonly threads: number;
  readonly rows: number;
  readonly #across: number;
  readonly #areHalves: boolean;
  readonly #slabQuads: number;
  readonly #problem: Problem;

  /** Each of its rows has sums of `quads` `vec4`s. */
  constructor(problem: Problem, quads: number) {
    const { tuning, operands } = problem;
    this.#problem = problem;
    this.threads = Math.min(tuning.workgroupBytes / 128, tuning.threads);
    this.#across = Math.max(powerOfTwoFrom(quads / MOST_QUADS), this.threads > 128 && quads > 8 ? 16 : 8);
    this.rows = (4 * this.threads) / this.#across;
    this.#areHalves = stagesHalves(Object.values(operands), tuning);
    this.#slabQuads = this.threads * (this.#areHalves ? 8 : 4);
  }

  /** Provides a function for each of the `dots`, and the sums of `sums`. Each names its rows' loaders and their depth. */
  shader(dots: Record<string, [string, string, number]>, sums: Record<string, [string, number]>): Shader {
    const [across, columns] = [this.#across, 4 * this.#across];
    const shader = shaderFor(this.#problem, this.threads).include(tileSource, { lane: 4 });
    shader.constants({ DOWN: this.rows / 4, ACROSS: across, SLAB_QUADS: this.#slabQuads });
    shader.aliases({ Staged: this.#areHalves ? 'vec4h' : 'vec4f' });
    for (const [name, [own, other, depth]] of Object.entries(dots)) {
      const step = Math.min(powerOfTwoUpTo(this.#slabQuads / (this.rows + columns)), powerOfTwoFrom(depth));
      shader.include(products, {
        name,
        rows: own,
        columns: other,
        depth: `${depth}`,
        step: `${step}`,
        lane: 4,
      });
    }
    for (const [name, [source, depth]] of Object.entries(sums)) {
      const step = Math.min(powerOfTwoUpTo(this.#slabQuads / depth), columns);
      shader.include(weightedSums, {
        name,
        source,
        depth: `${depth}`,
        step: `${step}`,
        part: ceilDiv(depth, across),
        lane: 4,
      });
    }
    return shader;
  }
}

const isDecoding = ({ queries, group }: Problem): boolean => queries * group <= FEW_QUERIES;

/** How many workgroups the queries take, if each has this many rows. */
const blocksOf = ({ heads, queries, group }: Problem, rows: number): number =>
  (heads / group) * ceilDiv(queries * group, rows);

export const inTiles: Passes = {
  threadsPerPart(problem) {
    const { rows, threads } = isDecoding(problem)
      ? { rows: 4, threads: DECODING_THREADS }
      : new Tile(problem, problem.valueDepth);
    return blocksOf(problem, rows) * threads;
  },

  forward(problem, parts, bind) {
    const { depth, valueDepth } = problem;
    const tile = isDecoding(problem) ? undefined : new Tile(problem, valueDepth);
    const shader =
      tile?.shader({ products: ['q_row', 'k_row', depth] }, { output: ['v_row', valueDepth] }) ??
      shaderFor(problem, DECODING_THREADS).constants({
        VALUE_LANES: Math.max(powerOfTwoFrom(valueDepth), 2),
      });
    bind(shader.include(tile ? forward : decode, { lane: 4 }));
    return shader.dispatch(blocksOf(problem, tile?.rows ?? 4) * parts);
  },

  queryGradient(problem, bind) {
    const { depth, valueDepth } = problem;
    const tile = new Tile(problem, depth);
    const shader = tile.shader(
      { products: ['q_row', 'k_row', depth], slopes: ['dy_row', 'v_row', valueDepth] },
      { dq: ['k_row', depth] },
    );
    bind(shader.include(gradients).include(queryGradient, { column: 4, lane: 4 }));
    return shader.dispatch(blocksOf(problem, tile.rows));
  },

  keyGradient(problem, bind) {
    const { heads, group, keys, depth, valueDepth } = problem;
    const tile = new Tile(problem, depth + valueDepth);
    const shader = tile.shader(
      { products: ['k_row', 'q_row', depth], slopes: ['v_row', 'dy_row', valueDepth] },
      { dk: ['q_row', depth], dv: ['dy_row', valueDepth] },
    );
    bind(shader.include(gradients).include(keyGradient, { column: 4, lane: 4 }));
    return shader.dispatch((heads / group) * ceilDiv(keys, tile.rows));
  },
};
