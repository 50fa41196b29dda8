// The kinds of import that vite.config.ts adds.

declare module '*.wgsl' {
  const source: string;
  export default source;
}

declare module '*?script' {
  const script: string;
  export default script;
}

declare module 'gradwire:cpu-kernels' {
  const kernels: import('./protocol/devices.js').CpuKernels;
  export default kernels;
}

// comlink ships the types of this file under another path.
declare module 'comlink/dist/esm/node-adapter.mjs' {
  export { default } from 'comlink/dist/umd/node-adapter.js';
}

declare module 'crc-32/crc32c.js' {
  const library: { buf(bytes: Uint8Array, seed: number): number };
  export default library;
}
