// Reductions, in one pass or, where few results fold many elements, in two.

import bestIndex from '../../../../shaders/reduce/best-index.wgsl';
import columnsSource from '../../../../shaders/reduce/columns.wgsl';
import partsSource from '../../../../shaders/reduce/parts.wgsl';
import rowsSource from '../../../../shaders/reduce/rows.wgsl';
import type { DType } from '../../../protocol/dtype.js';
import { PRIMITIVES } from '../../../protocol/primitives/index.js';
import { FOLDED_WITH, type ReductionOp } from '../../../protocol/primitives/reductions.js';
import { Storage, type Expression, type ReduceKernel } from '../../kernel.js';
import { ceilDiv, Shader, wgslType, type Dispatch } from '../shader.js';
import { widthFor } from './each.js';
import { defineExpression, workOf } from './expression.js';
import { scalarCode } from './scalar-ops.js';
import { dispatchTeams, teamSize } from './team.js';
import { LONGEST_SERIAL_RUN, TINY_SIZE, type Lowered, type Tuning } from './tuning.js';

/** Defines `Partial`, `nothing`, `lift`, `combine` and `result` for elements of a dtype, and gives the result's type. */
function defineFold(shader: Shader, op: ReductionOp, dtype: DType): string {
  const type = wgslType(dtype);
  if (op === 'ArgMax' || op === 'ArgMin') {
    shader.include(bestIndex, { type }).constants({ LARGEST: op === 'ArgMax' });
    return 'i32';
  }
  const neutral = PRIMITIVES[op].valueIfEmpty?.(dtype);
  shader.aliases({ Partial: type }).define(
    `fn nothing() -> Partial { return ${neutral === undefined ? 'Partial()' : shader.param('neutral', dtype, neutral)}; }
fn lift(value: Partial, index: i32) -> Partial { return value; }
fn combine(a: Partial, b: Partial) -> Partial { return ${scalarCode(shader, FOLDED_WITH[op], ['a', 'b'], dtype)}; }
fn result(partial: Partial) -> Partial { return partial; }`,
  );
  return type;
}

const LARGEST_PARTIAL_BYTES = 8;

const SHORTEST_SERIAL_RUN = 32;

/** Below this many elements, a second dispatch costs more than idle threads do. */
const SMALL_REDUCTION = 8192;

function partLength(
  { outer, length, inner }: ReduceKernel,
  threadsPerPart: number,
  team: number,
  tuning: Tuning,
): number {
  const isSmall = outer * length * inner <= SMALL_REDUCTION;
  const forParallelism = isSmall ? length : ceilDiv(length, ceilDiv(tuning.busyThreads, threadsPerPart));
  const longest = Math.max(LONGEST_SERIAL_RUN * team, Math.sqrt(length));
  const parts = ceilDiv(length, Math.min(Math.max(forParallelism, SHORTEST_SERIAL_RUN * team), longest));
  return ceilDiv(length, parts);
}

/**
 * Where there is little arithmetic, the loop and its masks are much of the cost, so a long one is unrolled.
 * A software adapter gets slower again with a longer body.
 */
const unrolledQuads = ({ terms }: Expression, run: number): number =>
  terms.length <= 3 && run >= 256 ? 4 : 0;

export function reduce(kernel: ReduceKernel, tuning: Tuning): Lowered {
  const { op, expression, outer, length, inner, output } = kernel;
  const results = outer * inner;
  const team = inner === 1 ? teamSize(length, tuning) : 1;
  const isTiny = results * length <= TINY_SIZE && team === 1;
  const isByRows = inner === 1 && !isTiny;
  const width = isByRows ? 4 : isTiny ? 1 : widthFor(inner);
  const threadsPerPart = isByRows ? outer * team : results / width;
  const part_length = partLength(kernel, threadsPerPart, team, tuning);
  const parts = ceilDiv(length, part_length);
  const partials = parts > 1 ? new Storage(results * parts * LARGEST_PARTIAL_BYTES) : undefined;

  const startShader = (destination?: Storage): Shader => {
    const shader = new Shader(tuning.threads).ints({ parts });
    const resultType = defineFold(shader, op, expression.terms[expression.result!].dtype);
    return shader
      .write('output', destination ?? output, destination ? 'Partial' : resultType)
      .define(
        `fn finish(at: i32, partial: Partial) { output[at] = ${destination ? 'partial' : 'result(partial)'}; }`,
      );
  };

  const first = startShader(partials).ints({ length, part_length });
  defineExpression(first, expression, width);
  const dispatches: Dispatch[] = [];
  if (isByRows) {
    const quad = unrolledQuads(expression, part_length / team);
    first.include(rowsSource, { lane: 4, quad }).constants({ UNROLLED: quad }).ints({ rows: outer });
    dispatches.push(dispatchTeams(first, outer * parts, team, tuning));
  } else {
    const ahead = unrolledQuads(expression, part_length);
    first
      .include(columnsSource, { lane: width, ahead, indexed: width === 1 ? 'array' : '' })
      .constants({ WIDTH: width, UNROLLED: ahead })
      .ints({ outer, inner });
    dispatches.push(first.dispatchThreads(threadsPerPart * parts));
  }
  if (partials) {
    const second = startShader()
      .include(partsSource)
      .ints({ rows: results })
      .read('parts', partials, 'Partial');
    dispatches.push(dispatchTeams(second, results, teamSize(parts, tuning), tuning));
  }
  return { dispatches, scratch: partials && [partials], work: workOf(expression) };
}
