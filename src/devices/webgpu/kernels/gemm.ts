// The one matrix multiplication behind matMul and the three forms of convolution.

import matrixVector from '../../../../shaders/gemm/matrix-vector.wgsl';
import registerTile from '../../../../shaders/gemm/register-tile.wgsl';
import tiles from '../../../../shaders/gemm/tiles.wgsl';
import untiledSource from '../../../../shaders/gemm/untiled.wgsl';
import workgroupTile from '../../../../shaders/gemm/workgroup-tile.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type Expression } from '../../kernel.js';
import { ceilDiv, type Dispatch, type Shader } from '../shader.js';
import { forEach, shaderOfWidth, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import { defineFactor, packed, type Factor } from './factors.js';
import { emitToParts, partStrideOf, sumParts } from './parts.js';
import { LONGEST_SERIAL_RUN, type Lowered, type Tuning } from './tuning.js';

export interface Product {
  readonly a: Factor;
  readonly b: Factor;
  readonly batches: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  /** Whether the output is [rows, batches, columns], as the groups of a convolution are. */
  readonly interleaved?: boolean;
  readonly epilogue: Expression;
}

interface Tiling {
  readonly height: number;
  readonly width: number;
  readonly threads: number;
  readonly threadsPerTile: number;
  /** A part of the depth that is shorter than this costs more to add up than it saves. */
  readonly shortestPart: number;
  include(shader: Shader): void;
}

/**
 * Larger tiles save loads, which limit a software adapter, but compile slower. Each size needs this many multiply-adds
 * to pay.
 */
const LEAST_WORK_FOR = { twoBlocks: 2 ** 18, fourAcross: 2 ** 25, fourDown: 2 ** 26 };

function registerTiling({ batches, rows, columns, depth }: Product, { threads }: Tuning): Tiling {
  const work = batches * rows * columns * depth;
  const blocksFor = (length: number, leastForFour: number): number => {
    if (work >= leastForFour && (length % 16 === 0 || length > 80)) return 4;
    return work >= LEAST_WORK_FOR.twoBlocks && (length > 12 || ceilDiv(length, 4) === 2) ? 2 : 1;
  };
  const [r, c] = [blocksFor(rows, LEAST_WORK_FOR.fourDown), blocksFor(columns, LEAST_WORK_FOR.fourAcross)];
  return {
    height: 4 * r,
    width: 4 * c,
    threads,
    threadsPerTile: 1,
    shortestPart: 256,
    include: (shader) =>
      shader.include(registerTile, { r, c }).constants({ ROW_BLOCKS: r, COLUMN_BLOCKS: c }),
  };
}

function workgroupTiling({ batches, rows, columns }: Product, { threads, busyThreads }: Tuning): Tiling {
  const fills = (side: number): boolean =>
    Math.min(rows, columns) > side / 2 &&
    batches * ceilDiv(rows, side) * ceilDiv(columns, side) >= busyThreads / 1024;
  const tile = threads >= 256 && fills(128) ? 128 : fills(64) ? 64 : 32;
  const side = threads >= 256 && tile >= 64 ? 16 : 8;
  const blocks = tile / (4 * side);
  return {
    height: tile,
    width: tile,
    threads: side * side,
    threadsPerTile: side * side,
    shortestPart: 128,
    include: (shader) =>
      shader
        .include(workgroupTile, { r: blocks, c: blocks, lane: 4 })
        .constants({ SIDE: side, BLOCKS: blocks }),
  };
}

function vectorTiling(_: Product, { family, threads }: Tuning): Tiling {
  // On a GPU, neighbouring threads should load neighbouring `vec4`s.
  const [c, shortestPart] = family === 'register' ? [2, 256] : [1, 64];
  return {
    height: 1,
    width: 4 * c,
    threads: Math.min(threads, 64),
    threadsPerTile: 1,
    shortestPart,
    include: (shader) => shader.include(matrixVector, { c }).constants({ COLUMN_BLOCKS: c }),
  };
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
  return forEach({ size: sizeOf(product.epilogue.shape), width: 1 }, tuning, (shader) => {
    shader.include(untiledSource).ints(sizesOf(product));
    for (const name of ['a', 'b'] as const)
      defineFactor(shader, name, { ...product[name], vectorAxis: 'none', hasWholeBlocks: false });
    defineExpression(shader, product.epilogue, 1);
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
  const { batches, rows, columns, depth, epilogue } = product;
  const tilingOf =
    rows === 1 ? vectorTiling : tuning.family === 'register' ? registerTiling : workgroupTiling;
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

  const width = widthFor(columns);
  const shader = shaderOfWidth(tiling.threads, width).include(tiles);
  tiling.include(shader);
  shader.ints({ ...sizesOf(product), parts, part_depth, part_stride });
  defineFactor(shader, 'a', product.a);
  defineFactor(shader, 'b', product.b);

  const work = size * depth;
  if (parts === 1) {
    defineExpression(shader, epilogue, width);
    return { dispatches: [shader.dispatchThreads(threadsPerPart)], work };
  }
  const partials = new Storage(parts * part_stride * 4);
  emitToParts(shader, partials);
  const summing = sumParts(partials, parts, epilogue, tuning);
  return { dispatches: [shader.dispatchThreads(threadsPerPart * parts), summing], scratch: [partials], work };
}
