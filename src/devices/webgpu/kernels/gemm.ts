// The one matrix multiplication behind matMul and the three forms of convolution.

import tiles from '../../../../shaders/gemm/tiles.wgsl';
import untiledSource from '../../../../shaders/gemm/untiled.wgsl';
import { Storage } from '../../kernel.js';
import { ceilDiv, type Dispatch } from '../shader.js';
import { forEach, shaderOfWidth } from './each.js';
import { defineExpression } from './expression.js';
import { defineFactor, packed, type Factor } from './factors.js';
import { emitToParts, outputWidth, partStrideOf, sumParts, type Destination } from './parts.js';
import { tilingOf } from './tilings.js';
import { LONGEST_SERIAL_RUN, type Lowered, type Tuning } from './tuning.js';

export interface Product extends Destination {
  readonly a: Factor;
  readonly b: Factor;
  readonly batches: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  /** Whether the output is [rows, batches, columns], as the groups of a convolution are. */
  readonly interleaved?: boolean;
}

/** Keeps a thread's loop short. */
const LONGEST_PART = 16384;

/**
 * Splitting the depth keeps more digits. It is cheap while the operands are this many times larger than the partial
 * sums.
 */
const OPERANDS_PER_PARTIAL = 64;

function longestPartOf({ rows, columns }: Product): number {
  const cheapest = (OPERANDS_PER_PARTIAL * rows * columns) / (rows + columns);
  return Math.min(Math.max(cheapest, LONGEST_SERIAL_RUN), LONGEST_PART);
}

/** Up to this many multiply-adds, operands that cannot be loaded in `vec4`s gain nothing from a tile. */
const TINY_WORK = 2 ** 13;

function sizesOf({ batches, rows, columns, depth, interleaved }: Product): Record<string, number> {
  const [batch_stride, row_stride] = interleaved ? [columns, batches * columns] : [rows * columns, columns];
  return { batches, rows, columns, depth, batch_stride, row_stride };
}

function untiled(product: Product, tuning: Tuning): Dispatch {
  return forEach({ size: product.batches * product.rows * product.columns, width: 1 }, tuning, (shader) => {
    shader.include(untiledSource).ints(sizesOf(product));
    for (const name of ['a', 'b'] as const)
      defineFactor(shader, name, { ...product[name], vectorAxis: 'none', hasWholeBlocks: false }, tuning);
    defineExpression(shader, product.epilogue, 1, product.region);
  });
}

export function multiply(product: Product, tuning: Tuning): Lowered {
  const { batches, rows, columns, depth } = product;
  const work = batches * rows * columns * depth;
  const isOdd = product.a.vectorAxis === 'none' || product.b.vectorAxis === 'none';
  if (isOdd && work <= TINY_WORK && depth <= LONGEST_SERIAL_RUN)
    return { dispatches: [untiled(product, tuning)], work };

  const a = packed(product.a, { batches, outer: rows, depth, reuse: columns }, tuning);
  const b = packed(product.b, { batches, outer: columns, depth, reuse: rows }, tuning);
  const copies = [a, b].filter((copy) => copy !== undefined);
  const { dispatches, scratch = [] } = tiled(
    { ...product, a: a?.factor ?? product.a, b: b?.factor ?? product.b },
    tuning,
  );
  return {
    dispatches: [...copies.map(({ dispatch }) => dispatch), ...dispatches],
    scratch: [...copies.map(({ factor }) => factor.storage), ...scratch],
    work,
  };
}

function tiled(product: Product, tuning: Tuning): Lowered {
  const { batches, rows, columns, depth, epilogue, region } = product;
  const tiling = tilingOf(product, tuning);
  const threadsPerPart =
    batches * ceilDiv(rows, tiling.height) * ceilDiv(columns, tiling.width) * tiling.threadsPerTile;
  const wantedParts = Math.floor(
    Math.min(tuning.busyThreads / 2 / threadsPerPart, depth / tiling.shortestPart),
  );
  const part_depth = 4 * ceilDiv(Math.min(depth / Math.max(wantedParts, 1), longestPartOf(product)), 4);
  const parts = ceilDiv(depth, part_depth);
  const size = batches * rows * columns;
  const part_stride = partStrideOf(size);

  const width = outputWidth(columns, region);
  const shader = shaderOfWidth(tiling.threads, width).include(tiles);
  tiling.include(shader);
  shader.ints({ ...sizesOf(product), parts, part_depth, part_stride });
  defineFactor(shader, 'a', product.a, tuning);
  defineFactor(shader, 'b', product.b, tuning);

  const work = size * depth;
  if (parts === 1) {
    defineExpression(shader, epilogue, width, region);
    return { dispatches: [shader.dispatchThreads(threadsPerPart)], work };
  }
  const partials = new Storage(parts * part_stride * 4);
  emitToParts(shader, partials);
  const summing = sumParts(partials, parts, epilogue, tuning, region);
  return { dispatches: [shader.dispatchThreads(threadsPerPart * parts), summing], scratch: [partials], work };
}
