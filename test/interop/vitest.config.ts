import { defineConfig } from 'vitest/config';
import { fromSource } from '../../vite.config.js';

export default defineConfig(({ mode }) => ({
  ...fromSource('node'),
  root: import.meta.dirname,
  cacheDir: '../../node_modules/.vite',
  test: {
    include: ['*.test.ts'],
    // Each of these takes half a minute or more.
    exclude:
      mode === 'all'
        ? []
        : ['{cluster,conformance,etcd,export-dtypes,models,onnx-models,published-models,text}.test.ts'],
    globalSetup: 'setup.js',
    // The files that Gradwire writes are the same from every device. `.ci/run --all` repeats ONNX's tests on WebGPU.
    env: { GRADWIRE_DEVICE: process.env.GRADWIRE_DEVICE ?? 'cpu' },
    maxWorkers: 2,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
}));
