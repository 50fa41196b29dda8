// The script that a Web Worker runs: the engine, or under another name, one of its pool threads.

import { expose } from 'comlink';
import { backendsOf } from '../devices/backends.js';
import { serve, type Enlistment } from '../devices/cpu/crew.js';
import type { PoolThread } from '../devices/cpu/open.js';
import { GradwireError } from '../protocol/status.js';
import { Executor } from './executor.js';

const POOL_NAME = 'gradwire-pool';

async function find(): Promise<GPU> {
  if (navigator.gpu) return navigator.gpu;
  const cause = isSecureContext
    ? 'this browser has no WebGPU. Use Chrome or Edge 113, Safari 26, Firefox 141 on Windows, or a later one'
    : 'WebGPU needs a secure context. Serve the page over https, or open it on localhost';
  throw new GradwireError('UNAVAILABLE', cause);
}

const advice =
  'Turn on hardware acceleration in the browser and update the GPU driver. ' +
  'On Linux, start Chromium with --enable-unsafe-webgpu';

function spawn(enlistment: Enlistment): PoolThread {
  const worker = new Worker(location.href, { name: POOL_NAME });
  const ready = new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data ? resolve(data) : reject());
    worker.onerror = (event) => reject(event.preventDefault());
  });
  worker.postMessage(enlistment);
  return { ready, terminate: () => worker.terminate() };
}

if (self.name === POOL_NAME) {
  onmessage = ({ data }) => serve(data, () => postMessage(true)).catch(() => postMessage(false));
} else {
  const threading = { cores: navigator.hardwareConcurrency, canShare: crossOriginIsolated, spawn };
  expose(new Executor(backendsOf({ find, advice }, threading)));
}
