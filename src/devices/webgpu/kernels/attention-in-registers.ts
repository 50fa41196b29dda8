// Attention for software adapters, where a thread keeps whole rows in registers.

import forward from '../../../../shaders/attention/forward.wgsl';
import keyGradient from '../../../../shaders/attention/key-gradient.wgsl';
import queryGradient from '../../../../shaders/attention/query-gradient.wgsl';
import type { ShaderFile } from '../../../protocol/packs.js';
import { ceilDiv, type Dispatch } from '../shader.js';
import type { Bind, Passes, Problem } from './attention-problem.js';
import { forEach } from './each.js';

/**
 * A software adapter is slowed by loads and cannot run out of registers. Doubling its figure triples the time to
 * compile.
 */
const MOST_QUADS_IN_REGISTERS = 64;

/** Shares out `length` rows of each of `heads` heads among the threads. */
function overRows(problem: Problem, source: ShaderFile, heads: number, length: number, bind: Bind): Dispatch {
  const { depth: d, valueDepth: e, tuning } = problem;
  const r = length > 1 ? Math.min(Math.max(Math.floor(MOST_QUADS_IN_REGISTERS / (d + e)), 1), 4) : 1;
  return forEach({ size: heads * ceilDiv(length, r), width: 1, isHeavy: true }, tuning, (shader) =>
    bind(problem.define(shader).include(source, { r, d, e }).constants({ ROWS: r })),
  );
}

export const inRegisters: Passes = {
  // A part costs such an adapter more than it does a GPU, so each query counts as eight threads.
  threadsPerPart: ({ heads, queries }) => 8 * heads * queries,
  forward: (problem, parts, bind) => overRows(problem, forward, problem.heads * parts, problem.queries, bind),
  queryGradient: (problem, bind) => overRows(problem, queryGradient, problem.heads, problem.queries, bind),
  keyGradient: (problem, bind) =>
    overRows(problem, keyGradient, problem.heads / problem.group, problem.keys, bind),
};
