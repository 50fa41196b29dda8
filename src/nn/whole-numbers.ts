import { asIndices, widened } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { where } from '../ops/selection.js';
import { INT32_MIN, isBool, isFloat } from '../protocol/dtype.js';

/** Ids or labels as int32, since a plain array of them becomes float32. A fraction becomes an index out of range. */
export function wholeNumbers(x: Tensor): Tensor {
  if (isFloat(x.dtype)) return where(x.equal(x.floor()), widened(x), INT32_MIN).toInt();
  return isBool(x.dtype) ? x.toInt() : asIndices(x);
}
