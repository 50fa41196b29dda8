// Reading and writing a strided block of a tensor: the two primitives under slicing and padding.

import { constant } from '../core/operands.js';
import { primitive } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import type { Shape } from '../protocol/shape.js';
import type { Region } from '../protocol/views.js';

export const Slice: (inputs: readonly Tensor[], attrs: Region & { shape: Shape }) => Tensor = primitive(
  'Slice',
  {
    kind: 'linear',
    gradient: (dy, [x], { attrs: { begin, steps } }) => [SliceUpdate([constant(x, 0), dy], { begin, steps })],
  },
);

export const SliceUpdate: (inputs: readonly Tensor[], attrs: Region) => Tensor = primitive('SliceUpdate', {
  kind: 'linear',
  gradient: (dy, [, update], { attrs }) => [
    () => SliceUpdate([dy, constant(update, 0)], attrs),
    () => Slice([dy], { ...attrs, shape: update.shape }),
  ],
});

export const unitSteps = (begin: readonly number[]): Region => ({ begin, steps: begin.map(() => 1) });

/** Takes `count` places along one axis, and all of the others. */
export function sliceAlong(x: Tensor, axis: number, start: number, count: number, step = 1): Tensor {
  const { begin, steps } = unitSteps(x.shape.map(() => 0));
  const region = { begin: begin.with(axis, count === 0 ? 0 : start), steps: steps.with(axis, step) };
  return Slice([x], { ...region, shape: x.shape.with(axis, count) });
}
