// Reading and writing a strided block of a tensor: the two primitives under slicing and padding.

import { constant, iota } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import type { Attrs } from '../protocol/primitives/index.js';
import type { Region } from '../protocol/primitives/views.js';
import type { Shape } from '../protocol/shape.js';
import { add, mul } from './arithmetic.js';
import { gather } from './gather.js';
import { flatten, reshape } from './shapes.js';

export const Slice: (inputs: readonly Tensor[], attrs: Region & { shape: Shape }) => Tensor = primitive(
  'Slice',
  {
    kind: 'linear',
    gradient: (dy, [x], { attrs: { begin, steps } }) => [SliceUpdate([constant(x, 0), dy], { begin, steps })],
  },
);

export const SliceUpdate: (inputs: readonly Tensor[], attrs: Attrs<'SliceUpdate'>) => Tensor = primitive(
  'SliceUpdate',
  {
    kind: 'linear',
    gradient(dy, [, update, ...shift], { attrs }) {
      const blockOf = (whole: Tensor): Tensor =>
        Slice([whole], { begin: attrs.begin, steps: attrs.steps, shape: update.shape });
      const shiftedBlock = (): Tensor =>
        gather(flatten(dy), add(blockOf(reshape(iota(dy.size), dy.shape)), mul(shift[0], attrs.shiftUnit!)));
      return [
        () => SliceUpdate([dy, constant(update, 0), ...shift], attrs),
        shift.length > 0 ? shiftedBlock : () => blockOf(dy),
      ];
    },
  },
);

export const unitSteps = (begin: readonly number[]): Region => ({ begin, steps: begin.map(() => 1) });

/** Takes `count` places along one axis, and all of the others. */
export function sliceAlong(x: Tensor, axis: number, start: number, count: number, step = 1): Tensor {
  const { begin, steps } = unitSteps(x.shape.map(() => 0));
  const region = { begin: begin.with(axis, count === 0 ? 0 : start), steps: steps.with(axis, step) };
  return Slice([x], { ...region, shape: x.shape.with(axis, count) });
}
