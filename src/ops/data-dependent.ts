// Ops whose shape depends on the data. They read one count, and do the rest on the device.

import { op } from '../core/op.js';
import { asCondition, asTensor, checkRank, constant, iota, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { dispose } from '../core/tidy.js';
import { outsideTraces } from '../core/tracing.js';
import { axisOf } from '../protocol/arguments.js';
import { sameShape, sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { floorDiv, mod } from './floor-division.js';
import { gather } from './gather.js';
import { stack } from './joining.js';
import { sum } from './reductions.js';
import { cumsum } from './scans.js';
import { flatten, reshape } from './shapes.js';
import { searchSorted } from './sorting.js';

/** Calls `finish` with the flat positions where `mask` is true. It owns the tensors until then. */
async function withPositions(
  name: string,
  tensors: Tensor[],
  finish: (positions: Tensor) => Tensor,
): Promise<Tensor> {
  const [mask] = tensors;
  try {
    const count = await op(name, () => sum(mask).item())();
    const locate = op(name, () => finish(searchSorted(cumsum(flatten(mask)), iota(count), 'right')));
    return onDevice(mask.placement, locate);
  } finally {
    dispose(tensors);
  }
}

/** The coordinates of the true values, as an int32 matrix with one row each. */
export function whereAsync(condition: TensorLike): Promise<Tensor> {
  return outsideTraces('whereAsync', async () => {
    const mask = op('whereAsync', asCondition)(condition);
    const { shape } = mask;
    return withPositions('whereAsync', [mask], (positions) => {
      if (shape.length === 0) return constant({ dtype: 'int32', shape: [positions.size, 0] }, 0);
      return stack(
        shape.map((size, axis) => mod(floorDiv(positions, sizeOf(shape.slice(axis + 1))), size)),
        1,
      );
    });
  });
}

const lineUp = op('booleanMaskAsync', (tensor: TensorLike, given: TensorLike, axis: number = 0) => {
  const [value, mask] = [asTensor(tensor), checkRank('the mask', asCondition(given), 1, Infinity)];
  const first = axisOf(axis, value.rank);
  if (!sameShape(mask.shape, value.shape.slice(first, first + mask.rank))) {
    throw invalid(`the mask ${show(mask.shape)} does not match shape ${show(value.shape)} from axis ${axis}`);
  }
  return { mask, first, slices: reshape(value, value.shape.toSpliced(first, mask.rank, mask.size)) };
});

/** The slices of `tensor` where `mask` is true. The mask covers its axes from `axis` on. */
export function booleanMaskAsync(
  tensor: TensorLike,
  mask: TensorLike,
  axis?: number | null,
): Promise<Tensor> {
  return outsideTraces('booleanMaskAsync', async () => {
    const { mask: kept, first, slices } = lineUp(tensor, mask, axis);
    return withPositions('booleanMaskAsync', [kept, slices], (positions) => gather(slices, positions, first));
  });
}
