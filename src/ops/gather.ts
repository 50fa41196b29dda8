// Gather and its transpose, each of which is the other's gradient.

import { unpacked } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asIndices, asTensor, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, integerOf } from '../protocol/arguments.js';
import type { Indexing } from '../protocol/primitives/kernels.js';
import { invalid } from '../protocol/status.js';

const Gather: (inputs: readonly Tensor[], attrs: Indexing) => Tensor = primitive('Gather', {
  kind: 'linear',
  gradient: (dy, [x], { attrs, outputs: [, checked] }) => [
    ScatterAdd([dy, checked], { ...attrs, shape: x.shape }),
  ],
});

export const ScatterAdd = primitive('ScatterAdd', {
  kind: 'linear',
  gradient: (dy, [, indices], { attrs: { axis, batchRank } }) => [Gather([dy, indices], { axis, batchRank })],
});

/** The slices of `x` at `indices` along an axis. The first `batchDims` axes of both pair up. */
export const gather = op(
  'gather',
  (x: TensorLike, indices: TensorLike, axis: number = 0, batchDims: number = 0): Tensor => {
    const [value, places] = [asTensor(x), asIndices(indices)];
    const along = axisOf(axis, value.rank);
    const batchRank = integerOf('batchDims', batchDims) < 0 ? batchDims + places.rank : batchDims;
    if (batchRank < 0 || batchRank > Math.min(along, places.rank)) {
      throw invalid(
        `batchDims ${batchDims} is past axis ${along} or the rank of the indices, ${places.rank}`,
      );
    }
    return unpacked(Gather([value, places], { axis: along, batchRank }));
  },
);
