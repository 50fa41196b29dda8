// The engine in the caller's thread on Dawn. e2e/in-thread.spec.ts has the rules of sharing buffers.

import { exportBuffer, importBuffer } from 'gradwire/exchange';
import { expect, test } from 'vitest';
import { engineOnOwnDevice } from '../support/dawn-device.js';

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
