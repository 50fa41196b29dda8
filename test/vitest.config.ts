import { defineConfig } from 'vitest/config';
import { fromSource } from '../vite.config.js';

const onDevice = (name, exclude) => ({
  extends: true,
  test: { name, exclude: ['interop/**', ...exclude], env: { GRADWIRE_DEVICE: name } },
});

export default defineConfig({
  ...fromSource('node'),
  root: import.meta.dirname,
  cacheDir: '../node_modules/.vite',
  test: {
    include: ['**/*.test.ts'],
    // One engine serves many files, so a shader is compiled once for all of them.
    isolate: false,
    maxWorkers: 2,
    execArgv: ['--expose-gc'],
    testTimeout: 120_000,
    projects: [onDevice('webgpu', ['cpu/**']), onDevice('cpu', ['docs/**', 'demo/**', 'devices/**'])],
  },
});
