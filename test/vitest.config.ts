import { defineConfig } from 'vitest/config';
import { fromSource } from '../vite.config.js';

/** These take long and test nothing of a device, so CI runs them once, on the CPU. */
const SLOW = [
  'graph/{conformance,inference,json,scale}.test.ts',
  'io/mutations.test.ts',
  'demo/full.test.ts',
];

/** Storages and parsers, which are the same on every device. */
const PAGE_SIDE = ['demo/**', 'io/{http,storage,models/bad-input}.test.ts'];

const onDevice = (name, exclude) => ({
  extends: true,
  test: { name, exclude: ['interop/**', ...SLOW, ...exclude], env: { GRADWIRE_DEVICE: name } },
});

const slow = { extends: true, test: { name: 'slow', include: SLOW, env: { GRADWIRE_DEVICE: 'cpu' } } };

export default defineConfig(({ mode }) => ({
  ...fromSource('node'),
  root: import.meta.dirname,
  cacheDir: '../node_modules/.vite',
  test: {
    // One engine serves many files, so a shader is compiled once for all of them.
    isolate: false,
    maxWorkers: 2,
    execArgv: ['--expose-gc'],
    testTimeout: 120_000,
    projects:
      mode === 'slow'
        ? [slow]
        : [onDevice('webgpu', ['cpu/**', ...PAGE_SIDE]), onDevice('cpu', ['docs/**', 'devices/**'])],
  },
}));
