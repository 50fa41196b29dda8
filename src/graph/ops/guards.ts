// Some kernels trust the values of an input, because the public ops make them. In a graph those values may be fed or
// stored, so the device checks them first.

import type { Tensor } from '../../core/tensor.js';
import { tracing } from '../../core/tracing.js';
import { checkedIndices } from '../../ops/checks.js';
import type { ContractOp } from '../../protocol/contracts.js';
import type { Attrs } from '../../protocol/primitives/index.js';
import { sameShape, sizeOf } from '../../protocol/shape.js';
import { Trace } from '../../trace/trace.js';

/** Whether these indices come straight from a MaxPool over images of this size, and so are in range. */
function comeFromMaxPool({ handle }: Tensor, { input }: Attrs<'MaxPoolGrad'>): boolean {
  const source = tracing.current instanceof Trace ? tracing.current.outputOf(handle).node : undefined;
  return source?.op === 'MaxPool' && sameShape((source.attrs as Attrs<'MaxPool'>).input, input);
}

const withLengthsChecked =
  (at: number) =>
  (inputs: readonly Tensor[], { hasLengths }: Attrs<'Attention'>): readonly Tensor[] =>
    hasLengths
      ? inputs.with(at, checkedIndices(inputs[at], inputs[1].shape[2] + 1, 'the key length'))
      : inputs;

/** Each gives the primitive's inputs, with a check on the one that its kernel trusts. */
export const GUARDS: {
  readonly [O in ContractOp]?: (inputs: readonly Tensor[], attrs: Attrs<O>) => readonly Tensor[];
} = {
  MaxPoolGrad([dy, indices], attrs) {
    const size = sizeOf([dy.shape[0], ...attrs.input, dy.shape[3]]);
    return [dy, comeFromMaxPool(indices, attrs) ? indices : checkedIndices(indices, size)];
  },
  SliceUpdate(inputs, { begin, steps, shiftUnit }) {
    const [x, update, shift] = inputs;
    if (!shiftUnit || update.size === 0) return inputs;
    const ends = begin.map((first, axis) => first + Math.max((update.shape[axis] - 1) * steps[axis], 0));
    const last = ends.reduce((place, end, axis) => place * x.shape[axis] + end, 0);
    return [x, update, checkedIndices(shift, Math.floor((x.size - 1 - last) / shiftUnit) + 1, 'the offset')];
  },
  Attention: withLengthsChecked(3),
  AttentionGrad: withLengthsChecked(6),
};
