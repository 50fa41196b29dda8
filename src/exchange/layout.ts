// DLPack's description of where elements lie, and its rules for strides.

import { integerOf, integersOf } from '../protocol/arguments.js';
import type { DType } from '../protocol/dtype.js';
import { checkLimits, sizeOf, type Shape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';

/** Where a tensor's elements lie in some memory. */
export interface Layout {
  readonly shape: Shape;
  /** In elements. They must be row-major, except along an axis of size 1 and in an empty tensor. */
  readonly strides?: readonly number[] | null;
  /** Where the first element lies. The default is 0. */
  readonly byteOffset?: number;
}

export interface Described {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly strides: number[];
  readonly byteOffset: 0;
}

const rowMajor = (shape: Shape): number[] => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

export const describe = ({ dtype, shape }: Spec): Described => ({
  dtype,
  shape,
  strides: rowMajor(shape),
  byteOffset: 0,
});

function checkStrides(shape: Shape, given: readonly number[]): void {
  const strides = integersOf('the strides', given);
  if (strides.length !== shape.length)
    throw invalid(`shape ${show(shape)} needs ${shape.length} strides, not ${show(strides)}`);
  const wanted = rowMajor(shape);
  if (sizeOf(shape) === 0 || shape.every((size, axis) => size === 1 || strides[axis] === wanted[axis]))
    return;
  throw invalid(
    `the strides ${show(strides)} are not the row-major ${show(wanted)} of shape ${show(shape)}. ` +
      'Import the elements in the order in which they lie, and transpose the tensor',
  );
}

/** Checks a layout against the memory that it describes. `start` and `end` count elements. */
export function locate(
  layout: Layout,
  elementBytes: number,
  byteLength: number,
): { shape: Shape; start: number; end: number } {
  const shape = integersOf('the shape', layout.shape, 0);
  if (layout.strides != null) checkStrides(shape, layout.strides);
  const byteOffset = integerOf('byteOffset', layout.byteOffset ?? 0, 0);
  if (byteOffset % elementBytes !== 0)
    throw invalid(`byteOffset ${byteOffset} is no multiple of an element's ${elementBytes} bytes`);
  const needed = byteOffset + sizeOf(shape) * elementBytes;
  if (needed > byteLength)
    throw invalid(`shape ${show(shape)} needs ${needed} bytes, but there are ${byteLength}`);
  // Only now, so that a shape past its memory is a wrong description and not a lack of room.
  checkLimits(shape);
  return { shape, start: byteOffset / elementBytes, end: needed / elementBytes };
}
