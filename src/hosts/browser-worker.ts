// The script that a Web Worker runs: the engine, or under another name, one of its pool threads.

import { expose } from 'comlink';
import { backendsOf } from '../devices/backends.js';
import { serve, type Enlistment } from '../devices/cpu/crew.js';
import type { PoolThread } from '../devices/cpu/open.js';
import { navigatorGpu } from '../devices/webgpu/navigator.js';
import { Executor } from '../worker/executor.js';

const POOL_NAME = 'gradwire-pool';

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
  expose(new Executor(backendsOf(navigatorGpu, threading)));
  // A worker's end fires no event, but it frees the worker's locks, and the page waits for this one.
  const lifeline = `gradwire ${Math.random()}`;
  navigator.locks?.request(lifeline, () => new Promise(() => postMessage({ lifeline }))).catch(() => {});
}
