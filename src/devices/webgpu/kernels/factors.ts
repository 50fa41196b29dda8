// The operands of a matrix product, and how each is loaded.

import alongDepth from '../../../../shaders/gemm/block-along-depth.wgsl';
import alongOuter from '../../../../shaders/gemm/block-along-outer.wgsl';
import byElement from '../../../../shaders/gemm/block-by-element.wgsl';
import operandSource from '../../../../shaders/gemm/operand.wgsl';
import packSource from '../../../../shaders/gemm/pack.wgsl';
import { isNarrow } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage } from '../../kernel.js';
import type { StridedLayout } from '../../layout.js';
import { ceilDiv, type Dispatch, type Shader } from '../shader.js';
import { defineFloatLoad, type Stored } from './access.js';
import { forEach } from './each.js';
import { positionCode, quadAccess } from './positions.js';
import type { Tuning } from './tuning.js';

const BLOCK_LOADERS = { depth: alongDepth, outer: alongOuter, none: byElement };

/** One side of a product. See shaders/gemm/operand.wgsl for what `define` must provide. */
export interface Factor extends Stored {
  /** The axis along which four elements are one aligned vec4. */
  readonly vectorAxis: keyof typeof BLOCK_LOADERS;
  /** Whether neighbours in memory follow each other along the depth, and not along the outer axis. */
  readonly isAlongDepth: boolean;
  readonly isPadded: boolean;
  /** Whether its depth ends at the end of a block. */
  readonly hasWholeBlocks: boolean;
  define(shader: Shader, name: string): void;
}

export const line = (length: number, stride: number): StridedLayout => ({
  shape: [length],
  strides: [stride],
  offset: 0,
});

/** A factor whose position is a sum of three strided ones. */
export function stridedFactor(
  source: Stored,
  batch: StridedLayout,
  outer: StridedLayout,
  inner: StridedLayout,
): Factor {
  const isAligned = ({ shape, strides, offset }: StridedLayout): boolean =>
    offset % 4 === 0 && strides.every((stride, axis) => shape[axis] === 1 || stride % 4 === 0);
  const isVector = (along: StridedLayout, across: StridedLayout): boolean =>
    sizeOf(along.shape) % 4 === 0 && quadAccess(along) === 'vector' && isAligned(across) && isAligned(batch);
  const vectorAxis = isVector(outer, inner) ? 'outer' : isVector(inner, outer) ? 'depth' : 'none';
  return {
    ...source,
    vectorAxis,
    isAlongDepth: vectorAxis !== 'outer' && inner.strides.at(-1) === 1,
    isPadded: false,
    hasWholeBlocks: sizeOf(inner.shape) % 4 === 0,
    define(shader, name) {
      const position = (part: string, layout: StridedLayout): string =>
        positionCode(shader, `${name}_${part}`, layout, part);
      shader.define(`fn ${name}_outer(batch: i32, index: i32) -> vec3i {
return vec3i(${position('batch', batch)} + ${position('index', outer)}, 0, 0);
}
fn ${name}_inner(k: i32) -> vec3i { return vec3i(${position('k', inner)}, 0, 0); }
fn ${name}_address(cursor: vec3i) -> i32 { return cursor.x; }`);
    },
  };
}

/** Provides `name_cursors` and `name_block`. */
export function defineFactor(shader: Shader, name: string, factor: Factor, tuning: Tuning): void {
  defineFloatLoad(shader, name, factor, factor.vectorAxis === 'none' ? 1 : 4, tuning);
  shader.include(operandSource).include(BLOCK_LOADERS[factor.vectorAxis], { x: name, lane: 4 });
  shader.constants({ [`${name}_PADDED`]: factor.isPadded, [`${name}_WHOLE_BLOCKS`]: factor.hasWholeBlocks });
  if (tuning.family !== 'register') shader.constants({ [`${name}_ALONG_DEPTH`]: factor.isAlongDepth });
  factor.define(shader, name);
}

/**
 * Packing an operand pays if the other operand has at least `leastReuse` rows or columns, and the product is not
 * small.
 */
const PACKING = { leastReuse: 96, leastWork: 2 ** 23 };

export interface Extents {
  readonly batches: number;
  readonly outer: number;
  readonly depth: number;
  /** The other factor's outer size. */
  readonly reuse: number;
}

/** An aligned copy of a factor of odd size, where that is quicker than loading it element by element. */
export function packed(
  factor: Factor,
  extents: Extents,
  tuning: Tuning,
): { factor: Factor; dispatch: Dispatch } | undefined {
  const { batches, outer, depth, reuse } = extents;
  const [outer_quads, depth_quads] = [ceilDiv(outer, 4), ceilDiv(depth, 4)];
  const blocks = batches * outer_quads * depth_quads;
  const storage = new Storage(blocks * 64);
  const pays = reuse >= PACKING.leastReuse && batches * outer * depth * reuse >= PACKING.leastWork;
  // A broadcast or the patches of an image would grow many times over, and narrow values are never widened in memory.
  const fits =
    !isNarrow(factor.dtype) && storage.bytes <= Math.min(2 * factor.storage.bytes, tuning.maxScratchBytes);
  if (factor.vectorAxis !== 'none' || !pays || !fits) return undefined;

  const dispatch = forEach({ size: blocks, width: 1 }, tuning, (shader) => {
    shader.include(packSource, { lane: 4 }).ints({ outer, depth, outer_quads, depth_quads });
    defineFactor(shader.write('packed', storage, 'vec4f'), 'a', factor, tuning);
  });
  const [width, height] = [4 * outer_quads, 4 * depth_quads];
  return {
    factor: stridedFactor(
      { storage, dtype: 'float32' },
      line(batches, width * height),
      line(width, 1),
      line(height, width),
    ),
    dispatch,
  };
}
