// The engine in the caller's thread on Dawn. e2e/in-thread.spec.ts has the rules of sharing buffers.

import * as gw from 'gradwire';
import { exportBuffer, importBuffer } from 'gradwire/exchange';
import { expect, test } from 'vitest';
import { engineOnOwnDevice } from '../support/dawn-device.js';
import { SAMPLES } from '../support/dtype-samples.js';
import { expectThrow } from '../support/values.js';

test("the engine shares buffers with a GPUDevice of Node's", async () => {
  const gpuDevice = await engineOnOwnDevice();
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const buffer = gpuDevice.createBuffer({ size: 16, usage: STORAGE | COPY_SRC | COPY_DST });
  gpuDevice.queue.writeBuffer(buffer, 0, Float32Array.of(1, 2, 3, 4));
  const x = importBuffer({ buffer, shape: [2, 2] });
  using loan = await exportBuffer(x.matMul(x));
  expect(await importBuffer(loan).array()).toEqual([
    [7, 10],
    [15, 22],
  ]);
});

/** A buffer that starts with these bytes. Its other bits are all set, so that a kernel which uses them shows. */
function bufferOf(gpuDevice, bytes, size) {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const buffer = gpuDevice.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
  const contents = new Uint8Array(size).fill(255);
  contents.set(bytes);
  gpuDevice.queue.writeBuffer(buffer, 0, contents);
  return buffer;
}

async function bytesIn(gpuDevice, buffer, length) {
  const size = Math.ceil(length / 4) * 4;
  const staging = gpuDevice.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = gpuDevice.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
  gpuDevice.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return Buffer.from(staging.getMappedRange().slice(0, length));
}

test('buffers hold every dtype that WebGPU has, with four bytes for a bool', async () => {
  const gpuDevice = await engineOnOwnDevice();
  for (const { dtype, values, reversed, bytes: stored, tensor } of SAMPLES) {
    if (dtype === 'float64') continue;
    const bytes = dtype === 'bool' ? Buffer.from(Int32Array.from(values).buffer) : stored;
    using loan = await exportBuffer(tensor());
    expect([loan.dtype, await bytesIn(gpuDevice, loan.buffer, bytes.length)]).toEqual([dtype, bytes]);
    expect(await importBuffer(loan).data()).toEqual(values);
    // The first ends with the last word, and is copied. The second is read where it lies.
    for (const unit of [4, 16]) {
      const buffer = bufferOf(gpuDevice, bytes, Math.ceil(bytes.length / unit) * unit);
      const x = importBuffer({ buffer, shape: [3], dtype });
      expect([x.dtype, await x.reverse().data()]).toEqual([dtype, reversed]);
      expect(await gw.where([true, true, true], x, x.reverse()).data()).toEqual(values);
      const rest = importBuffer({ buffer, shape: [2], dtype, byteOffset: bytes.length / 3 });
      expect(await rest.data()).toEqual(values.slice(values.length / 3));
    }
  }
});

test('a sum ends with its tensor, whatever follows in the buffer', async () => {
  const gpuDevice = await engineOnOwnDevice();
  const buffer = bufferOf(gpuDevice, [1, 0, 0, 0, 0, 0, 0, 0, 2], 16);
  expect(
    await importBuffer({ buffer, shape: [9], dtype: 'uint8' })
      .sum()
      .item(),
  ).toBe(3);
  // 2, and then seven bytes of 255, is -254.
  const wide = importBuffer({ buffer, shape: [2, 2], dtype: 'int32' }).bitcast('int64');
  expect([await wide.add(1).array(), await wide.sum().item()]).toEqual([[2n, -253n], -253n]);
});

test('a buffer of 64-bit numbers need not hold a multiple of four', async () => {
  const gpuDevice = await engineOnOwnDevice();
  const values = BigInt64Array.of(1n, 2n, 3n, 4n, 5n, 6n);
  const buffer = bufferOf(gpuDevice, new Uint8Array(values.buffer), values.byteLength);
  const x = importBuffer({ buffer, shape: [6], dtype: 'int64' });
  expect([await x.mul(2).array(), await x.sum().item()]).toEqual([[2n, 4n, 6n, 8n, 10n, 12n], 21n]);
});

test('float64, and bytes past the last whole word, are refused', async () => {
  const gpuDevice = await engineOnOwnDevice();
  const buffer = gpuDevice.createBuffer({
    size: 10,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC,
  });
  expectThrow(() => importBuffer({ buffer, shape: [1], dtype: 'float64' }), 'INVALID_ARGUMENT', /no float64/);
  expectThrow(() => exportBuffer(gw.ones([2], 'float64')), 'INVALID_ARGUMENT', /no float64/);
  expectThrow(() => importBuffer({ buffer, shape: [9], dtype: 'int8' }), 'INVALID_ARGUMENT', /multiple of 4/);
  expect(await importBuffer({ buffer, shape: [4], dtype: 'int16' }).array()).toEqual([0, 0, 0, 0]);
});
