// Ops that add a margin around a tensor, or trade one for the batch axis.

import { op } from '../core/op.js';
import { asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integersOf, marginsOf, oneOf } from '../protocol/arguments.js';
import { sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { sliceUpdate } from './blocks.js';
import { fill } from './creation.js';
import { concat } from './joining.js';
import { sliceAlong } from './regions.js';
import { moveAxis, reshape, transpose } from './shapes.js';

/** How much goes before and after each axis. */
export type Margins = readonly (readonly number[])[];

/** Surrounds `x` with a constant. */
export const pad = op(
  'pad',
  (x: TensorLike, paddings: Margins, constantValue: number | bigint = 0): Tensor => {
    const value = asTensor(x);
    const margins = marginsOf('paddings', paddings, value.rank);
    if (margins.flat().every((margin) => margin === 0)) return value;
    const shape = margins.map(([before, after], axis) => before + value.shape[axis] + after);
    return sliceUpdate(
      fill(shape, constantValue, value.dtype),
      value,
      margins.map(([before]) => before),
    );
  },
);

/** Surrounds `x` with its mirror image. `'symmetric'` repeats the edge, and `'reflect'` does not. */
export const mirrorPad = op(
  'mirrorPad',
  (x: TensorLike, paddings: Margins, mode: 'reflect' | 'symmetric'): Tensor => {
    const value = asTensor(x);
    const skip = oneOf('the mode', mode, ['reflect', 'symmetric']) === 'reflect' ? 1 : 0;
    return marginsOf('paddings', paddings, value.rank).reduce((padded, [before, after], axis) => {
      const length = value.shape[axis];
      if (before + after === 0) return padded;
      if (Math.max(before, after) > length - skip) {
        throw invalid(`an axis of size ${length} is too short to mirror by ${show([before, after])}`);
      }
      const mirrored = (start: number, count: number): Tensor => sliceAlong(padded, axis, start, count, -1);
      return concat([mirrored(before - 1 + skip, before), padded, mirrored(length - 1 - skip, after)], axis);
    }, value);
  },
);

/** Pads the axes after the first, and deals their places out to new batches by their position in a block. */
export const spaceToBatchND = op(
  'spaceToBatchND',
  (x: TensorLike, blockShape: readonly number[], paddings: Margins): Tensor => {
    const block = integersOf('blockShape', blockShape, 1);
    const value = checkRank('x', asTensor(x), block.length + 1, Infinity);
    const margins = marginsOf('paddings', paddings, block.length);
    const padded = pad(
      value,
      value.shape.map((_, axis) => margins[axis - 1] ?? [0, 0]),
    );
    // One axis at a time, the last first, keeps the rank within its limit.
    return block.reduceRight((dealt, side, i) => {
      const { shape } = dealt;
      const length = shape[i + 1];
      if (length % side !== 0)
        throw invalid(`the padded shape ${show(padded.shape)} does not divide into blocks of ${show(block)}`);
      const blocks = reshape(dealt, [
        sizeOf(shape.slice(0, i + 1)) * (length / side),
        side,
        sizeOf(shape.slice(i + 2)),
      ]);
      return reshape(transpose(blocks, [1, 0, 2]), shape.with(0, shape[0] * side).with(i + 1, length / side));
    }, padded);
  },
);

/** The inverse of `spaceToBatchND`. */
export const batchToSpaceND = op(
  'batchToSpaceND',
  (x: TensorLike, blockShape: readonly number[], crops: Margins): Tensor => {
    const block = integersOf('blockShape', blockShape, 1);
    const value = checkRank('x', asTensor(x), block.length + 1, Infinity);
    if (value.shape[0] % sizeOf(block) !== 0)
      throw invalid(`a batch of ${value.shape[0]} does not fill blocks of ${show(block)}`);
    return marginsOf('crops', crops, block.length).reduce((gathered, [before, after], i) => {
      const shape = gathered.shape.with(0, gathered.shape[0] / block[i]);
      const length = shape[i + 1] * block[i];
      if (before + after > length)
        throw invalid(`the crops ${show([before, after])} are more than the size, ${length}`);
      const blocks = reshape(gathered, [block[i], sizeOf(shape.slice(0, i + 2)), sizeOf(shape.slice(i + 2))]);
      return sliceAlong(
        reshape(moveAxis(blocks, 0, 1), shape.with(i + 1, length)),
        i + 1,
        before,
        length - before - after,
      );
    }, value);
  },
);
