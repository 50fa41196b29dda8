// Pooling and its gradients. A thread loops over a window, or over one part of a large one.

import arithmetic from '../../../../shaders/arithmetic.wgsl';
import average from '../../../../shaders/window/average.wgsl';
import averagePool from '../../../../shaders/window/average-pool.wgsl';
import averagePoolGradient from '../../../../shaders/window/average-pool-gradient.wgsl';
import averagePoolMerge from '../../../../shaders/window/average-pool-merge.wgsl';
import geometry from '../../../../shaders/window/geometry.wgsl';
import maxPool from '../../../../shaders/window/max-pool.wgsl';
import maxPoolGradient from '../../../../shaders/window/max-pool-gradient.wgsl';
import maxPoolMerge from '../../../../shaders/window/max-pool-merge.wgsl';
import maximum from '../../../../shaders/window/maximum.wgsl';
import partsSource from '../../../../shaders/window/parts.wgsl';
import type { ShaderFile } from '../../../protocol/packs.js';
import type { Pair } from '../../../protocol/primitives/kernels.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, type Dispatch, type Shader } from '../shader.js';
import { forEach, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import { defineSumOfParts, emitToParts, partStrideOf, sumParts } from './parts.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

const SOURCES = {
  MaxPool: maxPool,
  MaxPoolGrad: maxPoolGradient,
  AvgPool: averagePool,
  AvgPoolGrad: averagePoolGradient,
};

type PoolKernel = PrimitiveKernel<keyof typeof SOURCES>;

/** A span of more pixels than this is cut up. Short parts keep more digits, and give a few large windows many threads. */
const LONGEST_PART = 512;

/** The most pixels, down and across, that one element loops over: a window's taps, or for a gradient, its windows. */
function spanOf({ op, attrs: { input, output, size, strides, dilations } }: PoolKernel): Pair {
  const along = (axis: 0 | 1): number =>
    op.endsWith('Grad')
      ? Math.min(ceilDiv((size[axis] - 1) * dilations[axis] + 1, strides[axis]), output[axis])
      : Math.min(size[axis], input[axis]);
  return [Math.max(along(0), 1), Math.max(along(1), 1)];
}

/** Whole rows of a span, or a piece of one row. There are no more than `mostParts` of them. */
function partSizeOf([height, width]: Pair, mostParts: number): Pair {
  const across = Math.min(ceilDiv(width, LONGEST_PART), Math.floor(mostParts / height));
  if (across > 1) return [1, ceilDiv(width, across)];
  return [Math.max(Math.floor(LONGEST_PART / width), ceilDiv(height, mostParts)), width];
}

export function pool(kernel: PoolKernel, tuning: Tuning): Lowered {
  const { op, attrs: window, inputs, outputs, epilogue } = kernel;
  const channels = inputs[0].shape[3];
  const size = sizeOf((epilogue ?? outputs[0]).shape);
  const width = widthFor(channels);
  const span = spanOf(kernel);
  const part_stride = partStrideOf(size);
  const part_size = partSizeOf(span, Math.max(Math.floor(tuning.maxScratchBytes / (4 * part_stride)), 1));
  const parts_across = ceilDiv(span[1], part_size[1]);
  const parts = ceilDiv(span[0], part_size[0]) * parts_across;
  const work = size * sizeOf(span) * WORK_PER_ELEMENT;

  const dispatchOf = (count: number, source: ShaderFile, define: (shader: Shader) => void): Dispatch =>
    forEach({ size: count, width }, tuning, (shader) => {
      shader.include(geometry).include(source);
      shader.pairs({ ...window }).ints({ channels });
      if (op === 'MaxPool') shader.include(maximum);
      if (op.startsWith('Avg')) shader.include(arithmetic).include(average, { lane: width });
      define(shader);
    });
  const writeMaxima = (shader: Shader, [values, winners]: readonly Storage[]): void =>
    void shader.write('output', values, 'Floats').write('winners', winners, 'Ints');
  const results = outputs.map(({ storage }) => storage);
  const writeResults = (shader: Shader): void =>
    epilogue ? defineExpression(shader, epilogue, width) : writeMaxima(shader, results);

  const partials = (): Storage => new Storage(parts * part_stride * 4);
  const scratch = parts === 1 ? [] : epilogue ? [partials()] : [partials(), partials()];
  const pooling = dispatchOf((parts - 1) * part_stride + size, SOURCES[op], (shader) => {
    shader.include(partsSource).constants({ IN_PARTS: parts > 1 });
    shader.ints({ part_stride, parts_across }).pairs({ part_size });
    shader.read('source', inputs[0].storage, 'Floats');
    if (op === 'MaxPoolGrad') shader.read('winners', inputs[1].storage, 'Ints');
    if (parts === 1) writeResults(shader);
    else if (epilogue) emitToParts(shader, scratch[0]);
    else writeMaxima(shader, scratch);
  });
  if (parts === 1) return { dispatches: [pooling], work };

  const merging = op.endsWith('Grad')
    ? sumParts(scratch[0], parts, epilogue!, tuning)
    : dispatchOf(size, op === 'AvgPool' ? averagePoolMerge : maxPoolMerge, (shader) => {
        if (op === 'AvgPool') defineSumOfParts(shader, scratch[0], parts, size);
        else {
          shader.ints({ parts, part_stride });
          shader.read('parts', scratch[0], 'Floats').read('part_winners', scratch[1], 'Ints');
        }
        writeResults(shader);
      });
  return { dispatches: [pooling, merging], scratch, work };
}
