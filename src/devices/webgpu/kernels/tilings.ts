// The forms of the matrix product, and which suits a size on an adapter.

import matrixVector from '../../../../shaders/gemm/matrix-vector.wgsl';
import registerTile from '../../../../shaders/gemm/register-tile.wgsl';
import fewRows from '../../../../shaders/tiled/few-rows.wgsl';
import subgroupMatrix from '../../../../shaders/tiled/subgroup-matrix.wgsl';
import workgroupTile from '../../../../shaders/tiled/workgroup-tile.wgsl';
import { ceilDiv, type Shader } from '../shader.js';
import type { SubgroupMatrices } from '../subgroup-matrices.js';
import { stagesHalves } from './access.js';
import type { Product } from './gemm.js';
import type { Tuning } from './tuning.js';

export interface Tiling {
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

function workgroupTiling(
  { batches, rows, columns }: Product,
  { threads, busyThreads }: Tuning,
  areHalves: boolean,
): Tiling {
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
        .aliases({ Staged: areHalves ? 'vec4h' : 'vec4f' })
        .constants({ SIDE: side, BLOCKS: blocks }),
  };
}

const vectorTiling = (threads: number): Tiling => ({
  height: 1,
  width: 8,
  threads,
  threadsPerTile: 1,
  shortestPart: 256,
  include: (shader) => shader.include(matrixVector, { c: 2 }).constants({ COLUMN_BLOCKS: 2 }),
});

/** Up to this many rows, reading the matrix again for every four beats a tile that is mostly empty. */
const FEW_ROWS = 8;

function fewRowsTiling({ rows, depth, b }: Product): Tiling {
  // Along the depth, 32 threads load 512 bytes side by side. Across it, so do the 32 with the same share.
  const [height, threads] = [Math.min(rows, 4), 128];
  const sharers = b.isAlongDepth && depth >= 128 ? 32 : 4;
  return {
    height,
    width: (4 * threads) / sharers,
    threads,
    threadsPerTile: threads,
    shortestPart: 64 * sharers,
    include: (shader) => shader.include(fewRows, { r: height }).constants({ ROWS: height, SHARERS: sharers }),
  };
}

function subgroupMatrixTiling({ M, N, K, lanes }: SubgroupMatrices): Tiling {
  const threads = Math.max(4 * lanes, 128);
  return {
    height: 64,
    width: 64,
    threads,
    threadsPerTile: threads,
    shortestPart: 256,
    include: (shader) =>
      shader
        .directive('enable subgroups, chromium_experimental_subgroup_matrix')
        // Whole subgroups take each branch, which the compiler cannot see.
        .directive('diagnostic(off, chromium.subgroup_matrix_uniformity)')
        .include(subgroupMatrix, { r: 32 / M, c: 32 / N, step: 4, lane: 4 })
        .constants({ MATRIX_M: M, MATRIX_N: N, MATRIX_K: K }),
  };
}

export function tilingOf(product: Product, tuning: Tuning): Tiling {
  const { a, b, rows, columns } = product;
  if (tuning.family === 'register')
    return rows === 1 ? vectorTiling(tuning.threads) : registerTiling(product, tuning);
  if (rows <= FEW_ROWS) return fewRowsTiling(product);
  const areHalves = stagesHalves([a, b], tuning);
  if (areHalves && tuning.matrices && Math.min(rows, columns) > 32)
    return subgroupMatrixTiling(tuning.matrices);
  return workgroupTiling(product, tuning, areHalves);
}
