// A long sum is split into parts. One dispatch writes a result for each, and a second adds those up.

import sumPartsSource from '../../../../shaders/sum-parts.wgsl';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import type { Expression, Storage } from '../../kernel.js';
import type { StridedLayout } from '../../layout.js';
import { ceilDiv, type Dispatch, type Shader, type Width } from '../shader.js';
import { forEach, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import { quadAccess } from './positions.js';
import type { Tuning } from './tuning.js';

/** Where the results of a product go. */
export interface Destination {
  readonly epilogue: Expression;
  /** Where they lie among those of the epilogue, if they are not all of them. */
  readonly region?: StridedLayout;
}

/** The epilogue that only writes the results. */
export const storing = (storage: Storage, shape: Shape): Expression => ({
  shape,
  terms: [{ kind: 'head', dtype: 'float32' }],
  stores: [{ term: 0, storage }],
});

export const outputWidth = (columns: number, region?: StridedLayout): Width =>
  region && quadAccess(region) !== 'vector' ? 1 : widthFor(columns);

/** Each part's results are padded to a whole `vec4`. */
export const partStrideOf = (size: number): number => 4 * ceilDiv(size, 4);

/** Provides an `emit` that writes to the parts, in place of the epilogue's. */
export function emitToParts(shader: Shader, partials: Storage): void {
  shader
    .write('parts', partials, 'Floats')
    .define('fn emit(index: i32, sums: Floats) { parts[slot_of(index)] = sums; }');
}

/** Provides `sum_of_parts(index)`, for parts of `size` results each. */
export function defineSumOfParts(shader: Shader, partials: Storage, parts: number, size: number): Shader {
  return shader
    .include(sumPartsSource)
    .ints({ parts, part_stride: partStrideOf(size) })
    .read('parts', partials, 'Floats');
}

/** Adds up the parts, and applies the epilogue. */
export function sumParts(
  partials: Storage,
  parts: number,
  epilogue: Expression,
  tuning: Tuning,
  region?: StridedLayout,
): Dispatch {
  const size = sizeOf((region ?? epilogue).shape);
  const width = region ? outputWidth(region.shape.at(-1)!, region) : 4;
  return forEach({ size, width }, tuning, (shader) => {
    defineSumOfParts(shader, partials, parts, size);
    shader.define('fn run(index: i32) { emit(index, sum_of_parts(index)); }');
    defineExpression(shader, epilogue, width, region);
  });
}
