// Pooling from other ops, for the dtypes that have no kernel. It folds one axis of the windows at a time.

import { iota } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { Window } from '../protocol/primitives/kernels.js';
import { add, clipByValue, div, mul } from './arithmetic.js';
import { gather } from './gather.js';
import { equal, isNaN, logicalOr } from './logic.js';
import { argMax, max, sum } from './reductions.js';
import { where } from './selection.js';
import { expandDims, moveAxis } from './shapes.js';

/** `fold` gets the places of the windows and their taps as the last two axes, and which of those lie in the image. */
const pooling =
  (fold: (taps: Tensor, isInside: Tensor) => Tensor) =>
  ([x]: readonly Tensor[], { input, output, size, strides, dilations, before }: Window): Tensor =>
    // Across goes first, so that a tie goes to the first pixel in row-major order.
    [1, 0].reduce((images, i) => {
      const starts = add(mul(iota(output[i]), strides[i]), -before[i]);
      const places = add(expandDims(starts, 1), mul(iota(size[i]), dilations[i]));
      const held = clipByValue(places, 0, input[i] - 1);
      return moveAxis(fold(gather(moveAxis(images, i + 1, -1), held, -1), equal(held, places)), -1, i + 1);
    }, x);

export const meanOfTaps = pooling((taps, isInside) =>
  div(sum(where(isInside, taps, 0), -1), sum(isInside, -1)),
);

export const largestOfTaps = pooling((taps, isInside) => {
  const values = where(isInside, taps, -Infinity);
  const wins = logicalOr(equal(values, max(values, -1, true)), isNaN(values));
  return gather(values, argMax(wins, -1), -1, values.rank - 1);
});
