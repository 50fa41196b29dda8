// The sliding window of a convolution or a pool, as TensorFlow's attributes, or as gathered patches where its CPU kernels
// refuse that window. A place is one position of the window, and a tap is one position within it.

import type { Window } from '../../../../protocol/primitives/kernels.js';
import { indicesUpTo, sizeOf, type Shape } from '../../../../protocol/shape.js';
import type { Attributes, Block, Value } from '../block.js';

export const isDilated = ({ dilations }: Window): boolean => dilations.some((step) => step > 1);

export function slidingAttrs({ input, output, size, strides, dilations, before }: Window): Attributes {
  const margins = [0, 1].map((axis) => {
    const reach = (output[axis] - 1) * strides[axis] + (size[axis] - 1) * dilations[axis] + 1;
    return [before[axis], Math.max(reach - input[axis] - before[axis], 0)];
  });
  const isSame = margins.every(
    ([first, last], axis) =>
      output[axis] === Math.ceil(input[axis] / strides[axis]) && first === (first + last) >> 1,
  );
  const attrs = { strides: [1, ...strides, 1] };
  if (margins.flat().every((margin) => margin === 0)) return { ...attrs, padding: 'VALID' };
  if (isSame) return { ...attrs, padding: 'SAME' };
  return { ...attrs, padding: 'EXPLICIT', explicit_paddings: [0, 0, ...margins.flat(), 0, 0] };
}

/** For each place of the output along an axis, where its taps lie. Those on the padding are outside the image. */
export const tapsAlong = ({ output, size, strides, dilations, before }: Window, axis: number): number[][] =>
  indicesUpTo(output[axis]).map((place) =>
    indicesUpTo(size[axis]).map((tap) => place * strides[axis] - before[axis] + tap * dilations[axis]),
  );

/** The pixel under each tap, as [places, taps]. The padding counts as one more pixel after the last. */
export function pixelsOf(block: Block, window: Window): Value {
  const { input, output, size } = window;
  const area = sizeOf(input);
  const offsets = (axis: number, unit: number): number[] =>
    tapsAlong(window, axis).flatMap((taps) =>
      taps.map((at) => (at >= 0 && at < input[axis] ? at * unit : area)),
    );
  const rows = block.ints(offsets(0, input[1]), [output[0], 1, size[0], 1]);
  const columns = block.ints(offsets(1, 1), [output[1], 1, size[1]]);
  const pixels = block.op('Minimum', [block.op('AddV2', [rows, columns]), area]);
  return block.op('Reshape', [pixels, [sizeOf(output), sizeOf(size)]]);
}

/** Gives [batch, places, taps, channels]. */
export function patchesOf(block: Block, images: Value, shape: Shape, window: Window, padding: number): Value {
  const pixels = block.op('Reshape', [images, [shape[0], sizeOf(window.input), shape[3]]]);
  const padded = block.op('PadV2', [pixels, block.ints([0, 0, 0, 1, 0, 0], [3, 2]), padding]);
  return block.op('GatherV2', [padded, pixelsOf(block, window), 1]);
}

/** The transpose of `patchesOf`: adds patches into images of the given shape. */
export function imagesOf(block: Block, patches: Value, shape: Shape, window: Window): Value {
  const [pixels, area] = [pixelsOf(block, window), sizeOf(window.input)];
  const segments = block.op('SelectV2', [block.op('Less', [pixels, area]), pixels, -1]);
  const sums = block.op('UnsortedSegmentSum', [
    block.op('Transpose', [patches, [1, 2, 0, 3]]),
    segments,
    area,
  ]);
  return block.op('Reshape', [block.op('Transpose', [sums, [1, 0, 2]]), shape]);
}
