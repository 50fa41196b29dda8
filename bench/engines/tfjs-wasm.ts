// Starts the WebAssembly back end of TensorFlow.js, as its README says to under a bundler.

import { getThreadsCount, setThreadsCount, setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
import simd from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url';
import threaded from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url';
import plain from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url';
import * as tf from '@tensorflow/tfjs-core';
import { withCores } from './cores.js';
import type { Placement } from './engine.js';

// In Node it finds the files in its own folder.
if (!import.meta.env.SSR) {
  setWasmPaths({
    'tfjs-backend-wasm.wasm': plain,
    'tfjs-backend-wasm-simd.wasm': simd,
    'tfjs-backend-wasm-threaded-simd.wasm': threaded,
  });
}

export async function startWasm(threads: number): Promise<Placement> {
  setThreadsCount(threads);
  // It caps the count at half of the cores, which on two cores would leave it one thread.
  const hasStarted = await withCores(2 * threads, () => tf.setBackend('wasm'));
  if (!hasStarted || !tf.env().getBool('WASM_HAS_SIMD_SUPPORT')) {
    throw new Error('TensorFlow.js did not start on WebAssembly with SIMD');
  }
  return { threads: getThreadsCount() };
}
