// The kernels that only quantised weights need. A product of many rows reads them as any other operand; see access.ts.

import floats from '../../../../shaders/quantized/rows/floats.wgsl';
import productSource from '../../../../shaders/quantized/rows/product.wgsl';
import weightSource from '../../../../shaders/quantized/rows/weight.wgsl';
import { GROUP_SIZE } from '../../../protocol/quantization.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Operand, PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, type Shader } from '../shader.js';
import { defineFloatLoad } from './access.js';
import { defineBlocks } from './blocks.js';
import { forEach, shaderOfWidth } from './each.js';
import { defineExpression } from './expression.js';
import { outputWidth, storing, type Destination } from './parts.js';
import { scalarCode } from './scalar-ops.js';
import { dispatchTeams } from './team.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

export function dequantize(
  { inputs: [x], outputs: [y] }: PrimitiveKernel<'Dequantize'>,
  tuning: Tuning,
): Lowered {
  const size = sizeOf(x.shape);
  const dispatch = forEach({ size, width: 4 }, tuning, (shader) =>
    defineFloatLoad(shader, 'x', x, 4, tuning)
      .write('output', y.storage, 'vec4f')
      .define('fn run(index: i32) { output[index >> 2u] = x(index >> 2u); }'),
  );
  return { dispatches: [dispatch], work: size * WORK_PER_ELEMENT };
}

interface Norm {
  readonly gain: Operand;
  readonly epsilon: number;
  readonly isGated: boolean;
}

function defineNorm(shader: Shader, norm: Norm | undefined, tuning: Tuning): void {
  shader
    .constants({ IS_NORMED: norm !== undefined, IS_GATED: norm?.isGated ?? false })
    .floats({ epsilon: norm?.epsilon ?? 0 });
  if (norm) defineFloatLoad(shader, 'gain', norm.gain, 4, tuning);
  else shader.define('fn gain(at: i32) -> vec4f { return vec4f(1.0); }');
  shader.define(
    `fn silu(x: f32) -> f32 { return x * ${norm?.isGated ? scalarCode(shader, 'Sigmoid', ['x'], 'float32') : 'x'}; }`,
  );
}

/** All operands are dense. The columns of the weights follow each other, unless one is the other's gate. */
export function rowProducts(
  x: Operand,
  weights: readonly Operand[],
  to: Destination,
  tuning: Tuning,
  norm?: Norm,
): Lowered {
  const depth = x.shape.at(-1)!;
  const [rows, groups] = [sizeOf(x.shape) / depth, depth / GROUP_SIZE];
  const total = (some: readonly Operand[]): number => some.reduce((sum, { shape }) => sum + shape[0], 0);
  const columns = total(norm?.isGated ? weights.slice(1) : weights);
  const width = outputWidth(columns, to.region);
  const shader = shaderOfWidth(Math.min(tuning.threads, 128), width).ints({ rows, columns, groups });
  defineFloatLoad(shader.include(productSource, { weight: weights.length, lane: 4 }), 'x', x, 4, tuning);
  defineNorm(shader, norm, tuning);
  weights.forEach((weight, i) => {
    const w = `w${i}`;
    if (weight.quantization) defineBlocks(shader, w, weight, 4);
    else defineFloatLoad(shader, w, weight, 4, tuning).include(floats, { w, lane: 4 });
    const first = norm?.isGated ? 0 : total(weights.slice(0, i));
    shader
      .include(weightSource, { w })
      .ints({ [`${w}_first_column`]: first, [`${w}_columns`]: weight.shape[0] });
  });
  defineExpression(shader, to.epilogue, width, to.region);
  const team = tuning.family === 'register' ? 1 : Math.min(groups > 16 ? 32 : 8, shader.threads);
  // Unpacking a weight takes about four times as long as multiplying it.
  return {
    dispatches: [dispatchTeams(shader, rows * ceilDiv(columns, 4), team, tuning)],
    work: 4 * rows * total(weights) * depth,
  };
}

export function normedProducts(
  { inputs: [x, gain, ...weights], outputs: [y], attrs }: PrimitiveKernel<'NormedProducts'>,
  tuning: Tuning,
): Lowered {
  return rowProducts(x, weights, { epilogue: storing(y.storage, y.shape) }, tuning, { gain, ...attrs });
}
