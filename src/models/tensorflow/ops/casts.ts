// TensorFlow's conversions between dtypes.

import type { Tensor } from '../../../core/tensor.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { bitcast, bitwiseAnd, isFinite, real, stopGradient, sub } from '../../../ops/chainable.js';
import { where } from '../../../ops/selection.js';
import { isComplex, isWide, type DType } from '../../../protocol/dtype.js';
import { cast } from '../../ops/casts.js';
import { byAttribute, define, type TfOps } from './definition.js';

/** For each pair of dtypes on which the attribute `Truncate` has an effect, the bits of the fraction that it clears. */
const CLEARED_BITS: Readonly<Partial<Record<`${DType} ${DType}`, number>>> = {
  'float32 float16': 13,
  'float32 bfloat16': 16,
  'complex64 float16': 13,
  'float64 float16': 42,
  'float64 float32': 29,
  'float64 complex64': 29,
};

/** Rounds towards 0 to the precision of `to`. The gradient passes through, as it does through any cast. */
function truncated(x: Tensor, to: DType): Tensor {
  const value = isComplex(to) ? x : real(x);
  const count = CLEARED_BITS[`${x.dtype} ${to}`];
  if (!count) return x;
  const bits = bitcast(value, isWide(value.dtype) ? 'int64' : 'int32');
  const excess = sub(value, bitcast(bitwiseAnd(bits, -(2 ** count)), value.dtype));
  return sub(value, stopGradient(where(isFinite(value), excess, 0)));
}

export const castOps: TfOps = {
  Cast: define(
    1,
    ([x], { DstT, Truncate }) => cast(Truncate ? truncated(x, dtypeNamed(DstT)) : x, dtypeNamed(DstT)),
    byAttribute('DstT'),
  ),
  Bitcast: define(
    1,
    ([x], { T, type }) => (T === type ? x : bitcast(x, dtypeNamed(type))),
    byAttribute('type'),
  ),
};
