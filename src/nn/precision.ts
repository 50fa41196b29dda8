// How an optimizer's step treats each dtype: what it computes in, what it keeps, and what the device checks.

import { asTensor } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { square } from '../ops/arithmetic.js';
import { where } from '../ops/selection.js';
import { arithmeticOf, isComplex, isHalf, type DType } from '../protocol/dtype.js';
import type { Spec } from '../protocol/shape.js';

/** The dtype of the learning rate and the other factors of a variable's step. */
export type Precision = 'float32' | 'float64';

export const precisionOf = (dtype: DType): Precision => (dtype === 'float64' ? dtype : 'float32');

/** What an optimizer keeps for a variable: its method's slots, and after them for a half the float32 master value. */
export const stateSpecs = ({ dtype, shape }: Spec, slots: number): Spec[] =>
  Array<Spec>(slots + Number(isHalf(dtype))).fill({ dtype: arithmeticOf(dtype), shape });

/**
 * A half variable's value, with the digits that it has no room for. Where the master no longer rounds to the variable,
 * someone else has assigned that. Comparing on the device notices this under `jit` too, and makes zeros a valid first master.
 */
export const unrounded = (variable: Tensor, master: Tensor): Tensor =>
  where(asTensor(master, variable.dtype).equal(variable), master, variable);

export const realPart = (x: Tensor): Tensor => (isComplex(x.dtype) ? x.real() : x);

/** `|x|²`, which is real. */
export const squaredSize = (x: Tensor): Tensor =>
  isComplex(x.dtype) ? square(x.real()).add(square(x.imag())) : square(x);

/** A step checks only float32. This has no value that fails there unless `x` does, against `limit` if it is float64. */
export function checkable(x: Tensor, limit = Number.MAX_VALUE): Tensor {
  if (isComplex(x.dtype)) return x.abs();
  // A float64 that is past its limit becomes infinite.
  return asTensor(x.dtype === 'float64' ? where(x.abs().lessEqual(limit), 0, x) : x, 'float32');
}

/** The loss in its own dtype, as a value that fails if `checked` does. That has come from `checkable(loss)`. */
export const failingWith = (loss: Tensor, checked: Tensor): Tensor =>
  arithmeticOf(loss.dtype) === 'float32' ? asTensor(checked, loss.dtype) : where(checked.isNaN(), 0, loss);
