// The engine in the caller's thread on Dawn. e2e/in-thread.spec.ts has the rules of sharing buffers.

import * as gw from 'gradwire';
import { exportBuffer, importBuffer, initInThread } from 'gradwire/exchange';
import { expect, onTestFinished, test, vi } from 'vitest';
import { create, globals } from 'webgpu';

// Dawn aborts the process if this is collected before its devices.
const gpu = create([]);

test("the engine shares buffers with a GPUDevice of Node's", async () => {
  for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
  const gpuDevice = await (await gpu.requestAdapter()).requestDevice();
  onTestFinished(async () => {
    await gw.shutdown();
    gpuDevice.destroy();
    vi.unstubAllGlobals();
  });
  await gw.shutdown();
  await initInThread({ gpuDevice });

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
