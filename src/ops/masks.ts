// The mask of an attention, which either says what may be seen or is added to the scores.

import { asIndices, asTensor, upload, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { flatten, isTyped } from '../core/values.js';
import { isFloat, isInteger } from '../protocol/dtype.js';
import { broadcastsTo, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { checkedIndices } from './checks.js';
import { reshape } from './shapes.js';

/** Plain numbers become floats, so a tokenizer's ones and zeros would be added to the scores, and hide nothing. */
export function asMask(given: TensorLike): Tensor {
  if (given instanceof Tensor || isTyped(given)) return asTensor(given);
  const values = flatten(given);
  const [dtype, numbers] = [values.dtype, values.data as Float32Array];
  if (!isFloat(dtype) || !numbers.includes(1) || numbers.some((value) => value !== 0 && value !== 1))
    return upload(values);
  throw invalid(
    'a mask of plain ones and zeros could hide the keys that have 0, or be added to the scores. ' +
      'To hide them, give booleans or an int32 tensor. To add it, give a float32 tensor',
  );
}

/** The mask as bools or floats, in a shape that broadcasts to that of the scores. */
export function maskFor(given: TensorLike, scores: Shape): Tensor {
  let mask = asMask(given);
  if (isInteger(mask.dtype)) {
    const [batch, , queries] = scores;
    // A tokenizer gives [batch, keys], which would broadcast as [queries, keys].
    if (mask.rank === 2 && mask.shape[0] === batch && batch > 1) {
      if (batch === queries)
        throw invalid(
          `the int32 mask ${show(mask.shape)} could be [batch, keys] or [queries, keys]. ` +
            'Give it the shape [batch, 1, 1, keys] or [1, 1, queries, keys]',
        );
      mask = reshape(mask, [batch, 1, 1, mask.shape[1]]);
    }
    mask = asTensor(
      checkedIndices(asIndices(mask), 2, 'the value', 'an int32 mask, which holds 0 or 1'),
      'bool',
    );
  }
  if (broadcastsTo(mask.shape, scores)) return mask;
  throw invalid(`the mask ${show(mask.shape)} does not broadcast to ${show(scores)}`);
}
