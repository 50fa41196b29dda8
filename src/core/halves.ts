// float16 and bfloat16 as their 16 bits, since not every runtime has a Float16Array.

import type { DType } from '../protocol/dtype.js';

const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

const INFINITY_BITS = 0x7f800000;
/** The float32 of 2⁻¹⁴, below which a float16 is subnormal. */
const LEAST_NORMAL_BITS = 0x38800000;
/** What separates the exponents of float32 and float16, in a float32's bits. */
const EXPONENT_GAP = 0x38000000;

/** Shifts right, and rounds to the nearest, with a tie going to the even one. */
const shiftRounding = (value: number, places: number): number =>
  (value + (1 << (places - 1)) - 1 + ((value >>> places) & 1)) >>> places;

/** The bits of the nearest half. */
export function toHalf(dtype: DType, value: number): number {
  float[0] = value;
  let magnitude = bits[0] & 0x7fffffff;
  // Rounding twice could turn a value near a tie into the tie, so a last bit that is odd stands for what was lost.
  if (float[0] !== value && !(magnitude & 1)) magnitude += Math.abs(float[0]) > Math.abs(value) ? -1 : 1;
  const sign = (bits[0] >>> 16) & 0x8000;
  if (dtype === 'bfloat16') return magnitude > INFINITY_BITS ? 0x7fc0 : sign | shiftRounding(magnitude, 16);
  if (magnitude > INFINITY_BITS) return 0x7e00;
  if (magnitude >= LEAST_NORMAL_BITS)
    return sign | Math.min(shiftRounding(magnitude - EXPONENT_GAP, 13), 0x7c00);
  return sign | shiftRounding((magnitude & 0x7fffff) | 0x800000, Math.min(126 - (magnitude >>> 23), 25));
}

export function fromHalf(dtype: DType, half: number): number {
  if (dtype === 'bfloat16') return ((bits[0] = half << 16), float[0]);
  const magnitude = half & 0x7fff;
  bits[0] = (magnitude << 13) + (magnitude < 0x7c00 ? EXPONENT_GAP : 2 * EXPONENT_GAP);
  const value = magnitude < 0x400 ? magnitude * 2 ** -24 : float[0];
  return half & 0x8000 ? -value : value;
}
