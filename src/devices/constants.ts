// A constant as the 32-bit words that a kernel computes with.

import { isComplex, isInexact, isWide, type DType } from '../protocol/dtype.js';

const view = new DataView(new ArrayBuffer(8));

export function floatWord(value: number): number {
  view.setFloat32(0, value);
  return view.getInt32(0);
}

/** The low word comes first, and for a complex number the real part. */
export function wordsOf(dtype: DType, value: number | bigint): number[] {
  if (!isWide(dtype)) return [isInexact(dtype) ? floatWord(Number(value)) : Number(value)];
  if (isComplex(dtype)) return [floatWord(Number(value)), 0];
  if (isInexact(dtype)) view.setFloat64(0, Number(value));
  else view.setBigInt64(0, BigInt(value));
  return [view.getInt32(4), view.getInt32(0)];
}
