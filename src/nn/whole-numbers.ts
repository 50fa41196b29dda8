import type { Tensor } from '../core/tensor.js';
import { where } from '../ops/selection.js';
import { INT32_MIN } from '../protocol/dtype.js';

/** Ids or labels as int32, since a plain array of them becomes float32. A fraction becomes an index out of range. */
export const wholeNumbers = (x: Tensor): Tensor =>
  x.dtype === 'float32'
    ? where(x.equal(x.floor()), x, INT32_MIN).toInt()
    : x.dtype === 'bool'
      ? x.toInt()
      : x;
