import type * as Ort from 'onnxruntime-web';
import type { Setup } from './engine.js';

/** Each device has a build of its own. Its threads load the script, which must not be bundled with the page's. */
const BUILDS = {
  cpu: () =>
    Promise.all([
      import('onnxruntime-web/wasm'),
      import('onnxruntime-web/ort-wasm-simd-threaded.mjs?url'),
      import('onnxruntime-web/ort-wasm-simd-threaded.wasm?url'),
    ]),
  webgpu: () =>
    Promise.all([
      import('onnxruntime-web/webgpu'),
      import('onnxruntime-web/ort-wasm-simd-threaded.asyncify.mjs?url'),
      import('onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm?url'),
    ]),
};

export async function importRuntime({ device, threads }: Setup): Promise<typeof Ort> {
  const [ort, mjs, wasm] = await BUILDS[device]();
  // In Node it finds its own files.
  if (!import.meta.env.SSR) ort.env.wasm.wasmPaths = { mjs: mjs.default, wasm: wasm.default };
  ort.env.wasm.numThreads ??= threads ?? 1;
  return ort;
}
