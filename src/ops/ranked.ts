// The forms that TensorFlow.js has for each rank. They are the general ops, and a check of the rank.

import { op } from '../core/op.js';
import { checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { DType } from '../protocol/dtype.js';
import { slice } from './blocks.js';
import { tensor } from './creation.js';
import { concat } from './joining.js';
import { batchNorm } from './normalization.js';
import { pad } from './padding.js';
import { reverse } from './slicing.js';

/* @__NO_SIDE_EFFECTS__ */
function ofRank<Args extends unknown[]>(
  name: string,
  rank: number,
  general: (...args: Args) => Tensor,
): (...args: Args) => Tensor {
  const checked = (...args: Args): Tensor => checkRank('the result', general(...args), rank);
  return op(`${name}${rank}d`, checked) as (...args: Args) => Tensor;
}

/** `tensor`, for rank 1. */
export const tensor1d = ofRank('tensor', 1, (values: TensorLike, dtype?: DType | null) =>
  tensor(values, null, dtype),
);

/** `pad`, for rank 1. */
export const pad1d = ofRank(
  'pad',
  1,
  (x: TensorLike, paddings: readonly number[], constantValue?: number | null) =>
    pad(x, [paddings], constantValue),
);

/** `tensor`, for rank 2. */
export const tensor2d = ofRank('tensor', 2, tensor);
/** `tensor`, for rank 3. */
export const tensor3d = ofRank('tensor', 3, tensor);
/** `tensor`, for rank 4. */
export const tensor4d = ofRank('tensor', 4, tensor);
/** `tensor`, for rank 5. */
export const tensor5d = ofRank('tensor', 5, tensor);
/** `tensor`, for rank 6. */
export const tensor6d = ofRank('tensor', 6, tensor);

/** `pad`, for rank 2. */
export const pad2d = ofRank('pad', 2, pad);
/** `pad`, for rank 3. */
export const pad3d = ofRank('pad', 3, pad);
/** `pad`, for rank 4. */
export const pad4d = ofRank('pad', 4, pad);

/** `slice`, for rank 1. */
export const slice1d = ofRank('slice', 1, slice);
/** `slice`, for rank 2. */
export const slice2d = ofRank('slice', 2, slice);
/** `slice`, for rank 3. */
export const slice3d = ofRank('slice', 3, slice);
/** `slice`, for rank 4. */
export const slice4d = ofRank('slice', 4, slice);

/** `concat`, for rank 1. */
export const concat1d = ofRank('concat', 1, concat);
/** `concat`, for rank 2. */
export const concat2d = ofRank('concat', 2, concat);
/** `concat`, for rank 3. */
export const concat3d = ofRank('concat', 3, concat);
/** `concat`, for rank 4. */
export const concat4d = ofRank('concat', 4, concat);

/** `reverse`, for rank 1. */
export const reverse1d = ofRank('reverse', 1, reverse);
/** `reverse`, for rank 2. */
export const reverse2d = ofRank('reverse', 2, reverse);
/** `reverse`, for rank 3. */
export const reverse3d = ofRank('reverse', 3, reverse);
/** `reverse`, for rank 4. */
export const reverse4d = ofRank('reverse', 4, reverse);

/** `batchNorm`, for rank 2. */
export const batchNorm2d = ofRank('batchNorm', 2, batchNorm);
/** `batchNorm`, for rank 3. */
export const batchNorm3d = ofRank('batchNorm', 3, batchNorm);
/** `batchNorm`, for rank 4. */
export const batchNorm4d = ofRank('batchNorm', 4, batchNorm);
