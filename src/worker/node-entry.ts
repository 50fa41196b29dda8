// The script that a Node worker thread runs.

import { expose } from 'comlink';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import { openWebGpu } from '../devices/webgpu/open.js';
import { GradwireError, messageOf } from '../protocol/status.js';
import { napBetweenPolls } from './dawn-polling.js';
import { Executor } from './executor.js';

const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads');

/** The page's side resolves the package, because a script that is started from a string has no location. */
const { dawnUrl } = workerData as { dawnUrl?: string };

async function loadDawn(): Promise<GPU> {
  if (!dawnUrl) {
    throw new GradwireError('UNAVAILABLE', 'Node has no WebGPU of its own. Add it with: npm install webgpu');
  }
  try {
    const dawn = (await import(/* @vite-ignore */ dawnUrl)) as typeof import('webgpu');
    const gpu = dawn.create([]);
    // Dawn crashes if this object is collected while a device lives.
    Object.assign(globalThis, dawn.globals, { dawn: gpu });
    return gpu;
  } catch (error) {
    throw new GradwireError('UNAVAILABLE', `the webgpu package did not load: ${messageOf(error)}`);
  }
}

const ADVICE =
  'Install a GPU driver (on Linux, a Vulkan driver and libvulkan1). ' +
  "With no GPU, set VK_DRIVER_FILES to a software driver, such as Chromium's vk_swiftshader_icd.json";

parentPort!.on('message', napBetweenPolls());

const executor = new Executor(async (options) => openWebGpu(await loadDawn(), options, ADVICE));
expose(executor, nodeEndpoint(parentPort as unknown as Parameters<typeof nodeEndpoint>[0]));
