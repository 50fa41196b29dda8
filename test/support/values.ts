import * as gw from 'gradwire';
import { expect } from 'vitest';

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

export const range = (length) => Array.from({ length }, (_, i) => i);

/** Repeatable values from -1 to 1, as a tensor and as the array that it was made from. */
export function noise(shape, seed = 1) {
  let state = seed * 7919;
  const next = () => (state = (state * 48271) % 2147483647) / 2 ** 30 - 1;
  const data = Float32Array.from({ length: sizeOf(shape) }, next);
  return { data, tensor: gw.tensor(data, shape) };
}

/** Every value is within `tolerance` times the largest expected one. */
export async function expectClose(tensor, expected, tolerance = 1e-5) {
  const actual = await tensor.data();
  const wanted = ArrayBuffer.isView(expected) ? expected : [expected].flat(Infinity);
  expect(actual.length).toBe(wanted.length);
  const scale = wanted.reduce(
    (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
    1e-30,
  );
  const at = wanted.findIndex(
    (value, i) => !(Object.is(value, actual[i]) || Math.abs(value - actual[i]) <= tolerance * scale),
  );
  expect(at < 0 ? 'close' : `element ${at} is ${actual[at]}, not ${wanted[at]}`).toBe('close');
}

export const arraysOf = (tensors) => Promise.all(tensors.map((tensor) => tensor?.array() ?? null));

const errorLike = (code, message) =>
  expect.objectContaining({ constructor: gw.GradwireError, code, message: expect.stringMatching(message) });

export function expectThrow(call, code, message) {
  expect(call).toThrow(errorLike(code, message));
}

export async function expectRejection(promise, code, message) {
  await expect(promise).rejects.toEqual(errorLike(code, message));
}
