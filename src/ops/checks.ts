// Checks that run on the device. A failure is reported by the next read that depends on it, or by `sync`.

import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { isFloat } from '../protocol/dtype.js';
import type { Attrs } from '../protocol/primitives/index.js';

const Check: (inputs: readonly Tensor[], attrs: Attrs<'Check'>) => Tensor = primitive('Check', {
  kind: 'linear',
  gradient: (dy, _, { attrs }) => [Check([dy], attrs)],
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

/** The same whole numbers, as a value that fails if one of them is zero. */
export function checkedDivisors(divisors: Tensor): Tensor {
  const words = { before: 'int32 division by zero, in ', after: ` of ${divisors.size} divisors` };
  return divisors.add(Check([divisors.equal(0).sum()], { bound: 1, ...words }));
}

/** The same values, as a tensor that fails with `message` if one is NaN or infinite. Its gradient is checked too. */
export const checkNumerics = op('checkNumerics', (x: TensorLike, message: string = 'the tensor'): Tensor => {
  const value = asTensor(x);
  return isFloat(value.dtype) ? Check([value], { before: `${message}: found `, after: '' }) : value;
});
