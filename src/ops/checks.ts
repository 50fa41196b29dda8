// Checks that run on the device. A failure is reported by the next read that depends on it, or by `sync`.

import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { isComplex, isInexact } from '../protocol/dtype.js';
import type { Attrs } from '../protocol/primitives/index.js';

const Check: (inputs: readonly Tensor[], attrs: Attrs<'Check'>) => Tensor = primitive('Check', {
  kind: 'linear',
  gradient: (dy, _, { attrs }) => [Check([dy], attrs)],
  // For float64 and complex64. What is not finite stays so as a float32, and the rest is checked as zeros.
  composite([x], attrs) {
    const parts = isComplex(x.dtype) ? [x.real(), x.imag()] : [x];
    return parts.reduce(
      (rest, part) => rest.sub(Check([part.where(part.isFinite().logicalNot(), 0).toFloat()], attrs)),
      x,
    );
  },
});

/** The same indices, as a value that fails unless all of them are from 0 up to `bound`. */
export function checkedIndices(
  indices: Tensor,
  bound: number,
  noun = 'the index',
  range = `an axis of size ${bound}`,
): Tensor {
  return Check([indices], { bound, before: `${noun} `, after: ` is out of range for ${range}` });
}

/** An int32 zero that fails with `message` unless all of a condition holds. */
export const checkedCondition = (condition: Tensor, message: string): Tensor =>
  Check([condition.logicalNot().sum()], { bound: 1, before: message });

/** The same whole numbers, as a value that fails if one of them is zero. */
export function checkedDivisors(divisors: Tensor): Tensor {
  const words = { before: `${divisors.dtype} division by zero, in `, after: ` of ${divisors.size} divisors` };
  return divisors.add(Check([divisors.equal(0).sum()], { bound: 1, ...words }).cast(divisors.dtype));
}

/** The same values, as a tensor that fails with `message` if one is NaN or infinite. Its gradient is checked too. */
export const checkNumerics = op('checkNumerics', (x: TensorLike, message: string = 'the tensor'): Tensor => {
  const value = asTensor(x);
  return isInexact(value.dtype) ? Check([value], { before: `${message}: found `, after: '' }) : value;
});
