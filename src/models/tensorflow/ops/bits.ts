// TensorFlow's ops on the bits of whole numbers.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { add, clipByValue, mul, sub } from '../../../ops/arithmetic.js';
import { bitwiseAnd, bitwiseNot, bitwiseOr, bitwiseXor, leftShift, rightShift } from '../../../ops/bits.js';
import { bytesPerElement, isWide, type DType } from '../../../protocol/dtype.js';
import { always } from '../../foreign-op.js';
import { direct, type Direct, type TfOp, type TfOps } from './definition.js';

const widthOf = (dtype: DType): number => 8 * bytesPerElement(dtype);

/** TensorFlow's kernels hold the count within the width, where Gradwire's shift every bit out. */
const shifting = (shift: Direct): TfOp =>
  direct(2, (x, count) => shift(x, clipByValue(count, 0, widthOf(x.dtype) - 1)));

/** Counts the bits in each pair, then in each four, then in each byte. A product adds the bytes up in the highest. */
function countBits(x: Tensor): Tensor {
  const bits = asTensor(
    asTensor(x, `uint${widthOf(x.dtype)}` as DType),
    isWide(x.dtype) ? 'uint64' : 'uint32',
  );
  const inEachByte = (byte: bigint): Tensor =>
    asTensor(BigInt.asUintN(widthOf(bits.dtype), byte * 0x0101010101010101n), bits.dtype);
  const masked = (value: Tensor, byte: bigint): Tensor => bitwiseAnd(value, inEachByte(byte));
  const pairs = sub(bits, masked(rightShift(bits, 1), 0x55n));
  const fours = add(masked(pairs, 0x33n), masked(rightShift(pairs, 2), 0x33n));
  const bytes = masked(add(fours, rightShift(fours, 4)), 0x0fn);
  return rightShift(mul(bytes, inEachByte(1n)), widthOf(bits.dtype) - 8);
}

export const bitOps: TfOps = {
  BitwiseAnd: direct(2, bitwiseAnd),
  BitwiseOr: direct(2, bitwiseOr),
  BitwiseXor: direct(2, bitwiseXor),
  Invert: direct(1, bitwiseNot),
  LeftShift: shifting(leftShift),
  RightShift: shifting(rightShift),
  PopulationCount: direct(1, countBits, always('uint8')),
};
