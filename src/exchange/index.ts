// The public API of `gradwire/exchange`.

// The declarations name these. They merge with WebGPU's own, and stand in for them in a project without those.
declare global {
  /* eslint-disable @typescript-eslint/no-empty-object-type */
  interface GPUBuffer {}
  interface GPUDevice {}
}

export { exportArray, importArray, type ArrayDescription, type ExportedArray } from './arrays.js';
export { exportBuffer, importBuffer, type BufferDescription, type ExportedBuffer } from './buffers.js';
export { initInThread, type InThreadOptions } from './in-thread.js';
export type { Layout } from './layout.js';
