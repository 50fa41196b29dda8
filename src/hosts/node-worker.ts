// The script that a Node worker thread runs: the engine, or one of its pool threads.

import { expose } from 'comlink';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import { backendsOf } from '../devices/backends.js';
import { serve, type Enlistment } from '../devices/cpu/crew.js';
import type { PoolThread } from '../devices/cpu/open.js';
import { GradwireError, messageOf } from '../protocol/status.js';
import { Executor } from '../worker/executor.js';
import { napBetweenPolls } from './dawn-polling.js';

const { parentPort, Worker, workerData } = process.getBuiltinModule('node:worker_threads');

/** A script that is started from a string has no location, so it is told where Dawn is, and given its own text. */
const { dawnUrl, script, enlistment } = workerData as {
  dawnUrl?: string;
  script: string;
  enlistment?: Enlistment;
};

async function loadDawn(): Promise<GPU> {
  if (!dawnUrl) {
    throw new GradwireError('UNAVAILABLE', 'Node has no WebGPU of its own. Add it with: npm install webgpu');
  }
  try {
    const dawn = (await import(/* @vite-ignore */ dawnUrl)) as typeof import('webgpu');
    const gpu = dawn.create(process.env.GRADWIRE_DAWN_FLAGS?.match(/\S+/g) ?? []);
    // Dawn crashes if this object is collected while a device lives.
    Object.assign(globalThis, dawn.globals, { dawn: gpu });
    return gpu;
  } catch (error) {
    throw new GradwireError('UNAVAILABLE', `the webgpu package did not load: ${messageOf(error)}`);
  }
}

const advice =
  'Install a GPU driver (on Linux, a Vulkan driver and libvulkan1). ' +
  "To test the device 'webgpu' with no GPU, set VK_DRIVER_FILES to a software driver, such as Chromium's vk_swiftshader_icd.json";

function spawn(enlistment: Enlistment): PoolThread {
  const worker = new Worker(script, { eval: true, workerData: { enlistment } });
  const ready = new Promise((resolve, reject) => worker.on('message', resolve).on('error', reject));
  return { ready, terminate: () => void worker.terminate() };
}

if (enlistment) void serve(enlistment, () => parentPort!.postMessage(true));
else {
  let dawn: Promise<GPU> | undefined;
  const gpu = { find: (): Promise<GPU> => (dawn ??= loadDawn()), advice };
  const cores = process.getBuiltinModule('node:os').availableParallelism();
  const executor = new Executor(backendsOf(gpu, { cores, canShare: true, spawn }));
  // The thread must not just die, since with work in flight Dawn would take the process along.
  process.on('uncaughtException', (error) =>
    executor.stop({ code: 'UNAVAILABLE', message: `the worker failed: ${messageOf(error)}` }),
  );
  parentPort!.on('message', napBetweenPolls());
  expose(executor, nodeEndpoint(parentPort as unknown as Parameters<typeof nodeEndpoint>[0]));
}
