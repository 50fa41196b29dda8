import { getFloat16 } from '@petamoriken/float16';
import * as gw from 'gradwire';
import { expect } from 'vitest';

export const ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Float32Array,
  bfloat16: Float32Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
};

export const DTYPES = Object.keys(ARRAYS);

/** The values of an array that NumPy stored, as `data()` should give them. */
export function valuesOf({ dtype, bytes }) {
  const { buffer } = Uint8Array.from(Buffer.from(bytes, 'base64'));
  if (dtype === 'bfloat16')
    return new Float32Array(Uint32Array.from(new Uint16Array(buffer), (bits) => bits << 16).buffer);
  if (dtype !== 'float16') return new ARRAYS[dtype](buffer);
  return Float32Array.from(new Uint16Array(buffer), (_, i) => getFloat16(new DataView(buffer), 2 * i, true));
}

export const tensorOf = (stored) => gw.tensor(valuesOf(stored), stored.shape, stored.dtype);

/** One unit in the last place for a half, and a few for the others. */
export const RELATIVE = {
  float16: 2 ** -10,
  bfloat16: 2 ** -7,
  float32: 2e-6,
  float64: 1e-14,
  complex64: 2e-6,
};

/** A device may flush what is below float32's normal numbers. */
const FLUSHED = 2 ** -126;
const ABSOLUTE = { float16: 2 ** -24, float64: 2 ** -1074 };

export async function expectValues(tensor, { dtype, shape }, wanted, isExact = true) {
  expect(`${tensor.dtype} [${tensor.shape}]`).toBe(`${dtype} [${shape}]`);
  const actual = await tensor.data();
  expect(actual).toBeInstanceOf(ARRAYS[dtype]);
  const magnitude = (i) =>
    dtype === 'complex64' ? Math.hypot(wanted[i], wanted[i ^ 1]) : Math.abs(wanted[i]);
  const isRight = (value, i) => {
    if (value === actual[i] || Object.is(value, actual[i])) return true;
    if (!(dtype in RELATIVE) || !Number.isFinite(value)) return false;
    const least = ABSOLUTE[dtype] ?? FLUSHED;
    const tolerance = isExact ? (least === FLUSHED ? FLUSHED : 0) : least + RELATIVE[dtype] * magnitude(i);
    return Math.abs(value - actual[i]) <= tolerance;
  };
  const wrong = [...wanted].flatMap((value, i) =>
    isRight(value, i) ? [] : `${i}: ${actual[i]}, not ${value}`,
  );
  expect(wrong.length, wrong.slice(0, 5).join('; ')).toBe(0);
}
