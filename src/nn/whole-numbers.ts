import type { Tensor } from '../core/tensor.js';
import { where } from '../ops/selection.js';
import { INT32_MIN, isBool, isFloat } from '../protocol/dtype.js';

/** Ids or labels as int32, since a plain array of them becomes float32. A fraction becomes an index out of range. */
export const wholeNumbers = (x: Tensor): Tensor =>
  isFloat(x.dtype) ? where(x.equal(x.floor()), x, INT32_MIN).toInt() : isBool(x.dtype) ? x.toInt() : x;
