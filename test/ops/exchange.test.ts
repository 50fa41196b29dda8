import * as gw from 'gradwire';
import { exportArray, exportBuffer, importArray, initInThread } from 'gradwire/exchange';
import { describe, expect, test } from 'vitest';
import { SAMPLES } from '../support/dtype-samples.js';
import { useEngine } from '../support/engine.js';

useEngine();

const counting = (length) => Float32Array.from({ length }, (_, i) => i);
const refusal = (message, code = 'INVALID_ARGUMENT') =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

describe("DLPack's strides", () => {
  test.each([
    [[], undefined, []],
    [[4], [1], [1]],
    [[4, 3, 2], null, [6, 2, 1]],
    [
      [4, 3, 2],
      [6, 2, 1],
      [6, 2, 1],
    ],
    [[1], [0], [1]],
    [
      [4, 1, 2],
      [2, 0, 1],
      [2, 2, 1],
    ],
    [
      [4, 3, 1],
      [3, 1, 0],
      [3, 1, 1],
    ],
    [
      [4, 0, 2],
      [0, 2, 0],
      [0, 2, 1],
    ],
  ])('shape %j with %j goes in, and comes out with %j', async (shape, strides, canonical) => {
    const data = counting(shape.reduce((a, b) => a * b, 1));
    expect(await exportArray(importArray({ data, shape, strides }))).toEqual({
      data,
      dtype: 'float32',
      shape,
      strides: canonical,
      byteOffset: 0,
    });
  });

  test.each([
    [{ shape: [2, 3], strides: [1, 2] }, /\[1, 2\] are not the row-major \[3, 1\]/],
    [{ shape: [2, 3], strides: [3] }, /needs 2 strides/],
    [{ shape: [3], strides: [-1] }, /row-major/],
    [{ shape: [-1, 4] }, /-1/],
    [{ shape: [2 ** 32, 2 ** 32, 16] }, /4294967296/],
    [{ shape: [7] }, /needs 28 bytes, but there are 24/],
    [{ shape: [6], byteOffset: 4 }, /needs 28 bytes/],
    [{ shape: [2], byteOffset: 2 }, /no multiple/],
    [{ shape: [2], data: [1, 2] }, /typed array/],
  ])('%j is refused, and a transfer takes nothing', (layout, message) => {
    const data = counting(6);
    expect(() => importArray({ data, ...layout }, { transfer: true })).toThrow(refusal(message));
    expect(data).toEqual(counting(6));
  });
});

test('a copy leaves the array free to change, and counts its offset from the view', async () => {
  const data = counting(10).subarray(2);
  const x = importArray({ data, shape: [2, 2], byteOffset: 4 });
  data.fill(0);
  expect(await x.array()).toEqual([
    [3, 4],
    [5, 6],
  ]);
});

test.each([
  ['float32', () => counting(100_000)],
  ['float32', () => counting(3)],
  ['float32', () => counting(1)],
  ['float32', () => Float64Array.of(1, 2, 3)],
  ['int32', () => Int32Array.of(-1, 2 ** 31 - 1)],
  ['int32', () => Uint8Array.of(0, 255, 7)],
  ['float32', () => new Float32Array(new ArrayBuffer(80_000, { maxByteLength: 90_000 })).fill(2)],
])('a transfer of %s empties the array at once (%#)', async (dtype, make) => {
  const data = make();
  const x = importArray({ data, shape: [data.length] }, { transfer: true });
  expect([data.length, x.dtype]).toEqual([0, dtype]);
  expect(Array.from(await x.data())).toEqual(Array.from(make()));
});

test.each([
  [() => counting(8).subarray(4), /16 of its buffer's 32 bytes/],
  [() => new Float32Array(new SharedArrayBuffer(16)), /cannot be transferred/],
  [() => new Float32Array(new WebAssembly.Memory({ initial: 1 }).buffer), /cannot be transferred/],
])('memory that others use is not transferred (%#)', (make, message) => {
  const data = make();
  expect(() => importArray({ data, shape: [4] }, { transfer: true })).toThrow(refusal(message));
  expect(data.length).toBeGreaterThan(0);
});

test.each(SAMPLES)(
  '$dtype goes out and back in, copied or transferred',
  async ({ dtype, values, tensor }) => {
    for (const transfer of [false, true]) {
      const exported = await exportArray(tensor());
      expect(exported).toEqual({ data: values, dtype, shape: [3], strides: [1], byteOffset: 0 });
      const x = importArray(exported, { transfer });
      expect([x.dtype, await x.data(), exported.data.length]).toEqual([
        dtype,
        values,
        transfer ? 0 : values.length,
      ]);
    }
  },
);

test.each([Int8Array, Uint8Array, Int16Array, Uint16Array, Uint32Array, BigInt64Array, BigUint64Array])(
  'without a dtype, any array of whole numbers gives int32 (%#)',
  (Kind) => expect(importArray({ data: new Kind(2), shape: [2] }).dtype).toBe('int32'),
);

test.each([
  [{ data: Float64Array.of(1, 2, 3, 4), shape: [1], byteOffset: 16, dtype: 'complex64' }, [3, 4]],
  [{ data: Uint8Array.of(0, 2, 255), shape: [3], dtype: 'bool' }, [0, 1, 1]],
  [{ data: Uint16Array.of(1, 2049), shape: [2], dtype: 'float16' }, [1, 2048]],
  [{ data: Int32Array.of(-1, 5), shape: [2], dtype: 'int64' }, [-1n, 5n]],
])('values are converted to the dtype, in a transfer too (%#)', async (description, expected) => {
  expect(await importArray(description, { transfer: true }).array()).toEqual(expected);
});

test('a complex number takes two entries, and a value that does not fit is refused', () => {
  expect(() => importArray({ data: counting(3), shape: [2], dtype: 'complex64' })).toThrow(
    refusal(/needs 16 bytes/),
  );
  const data = Int16Array.of(1, 128);
  expect(() => importArray({ data, shape: [2], dtype: 'int8' }, { transfer: true })).toThrow(refusal(/128/));
  expect(data).toHaveLength(2);
});

test('a bool tensor makes the round trip', async () => {
  const x = importArray(await exportArray(gw.tensor([true, false])));
  expect([x.dtype, await x.array()]).toEqual(['bool', [1, 0]]);
});

test('an engine in a worker shares no buffers', async () => {
  expect(() => exportBuffer(gw.ones([2]))).toThrow(refusal(/initInThread/, 'FAILED_PRECONDITION'));
  await expect(initInThread()).rejects.toEqual(refusal(/runs in a worker/, 'FAILED_PRECONDITION'));
});

describe('pixels as bytes', () => {
  const data = Uint8Array.of(1, 2, 3, 4, 250, 251, 252, 253);

  test.each([
    [1, [[[1], [250]]]],
    [
      null,
      [
        [
          [1, 2, 3],
          [250, 251, 252],
        ],
      ],
    ],
    [
      4,
      [
        [
          [1, 2, 3, 4],
          [250, 251, 252, 253],
        ],
      ],
    ],
  ])('fromPixels keeps %s channels', async (channels, expected) => {
    const own = data.slice();
    const x = gw.browser.fromPixels({ data: own, width: 2, height: 1 }, channels);
    own.fill(0);
    expect([x.dtype, await x.array()]).toEqual(['int32', expected]);
  });

  test.each([
    [[[0, 0.5, 1]], 'float32', [0, 0, 0, 255, 128, 128, 128, 255, 255, 255, 255, 255]],
    [[[[-1, NaN, 7]]], 'float32', [0, 0, 255, 255]],
    [[[[Infinity, -Infinity, 0.2, 1]]], 'float32', [255, 0, 51, 255]],
    [[[[300, -4, 9, 200]]], 'int32', [255, 0, 9, 200]],
    [[[1, 0]], 'bool', [255, 255, 255, 255, 0, 0, 0, 255]],
  ])('toPixels of %j as %s', async (values, dtype, expected) => {
    const x = gw.tensor(values, null, dtype);
    const before = gw.memory().numTensors;
    expect([...(await gw.browser.toPixels(x))]).toEqual(expected);
    expect(gw.memory().numTensors).toBe(before);
  });

  test('bad input names its cause', () => {
    const { fromPixels, toPixels, draw } = gw.browser;
    expect(() => fromPixels('cat.png')).toThrow(refusal(/^fromPixels: expected an image.* not "cat.png"/));
    expect(() => fromPixels({ data, width: 3, height: 1 })).toThrow(refusal(/must be 12 bytes/));
    expect(() => fromPixels({ data, width: 2, height: 1 }, 5)).toThrow(refusal(/numChannels/));
    expect(() => toPixels(gw.ones([2, 2, 2]))).toThrow(refusal(/1, 3 or 4 channels.*\[2, 2, 2\]/));
    expect(() => draw(gw.ones([2, 2]), '#canvas')).toThrow(refusal(/^draw: expected a canvas/));
    expect(gw.jit(() => fromPixels({ data, width: 2, height: 1 }))).toThrow(refusal(/freeze the pixels/));
  });
});

test('read gives nested values, frees what it made, and leaves the rest', async () => {
  const x = gw.tensor([1, 2]);
  const before = gw.memory().numTensors;
  const reading = gw.read(() => ({ x, parts: [x.add(1).square(), x.argMax()] }));
  expect(gw.memory().numTensors).toBe(before);
  expect(await reading).toEqual({
    x: Float32Array.of(1, 2),
    parts: [Float32Array.of(4, 9), Int32Array.of(1)],
  });
  expect(() => gw.read(() => [3])).toThrow(refusal(/must return tensors, not 3/));
  expect(() => gw.read(async () => x)).toThrow(/read/);
});
