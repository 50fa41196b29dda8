import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { fromSource } from '../vite.config.js';

/** These take long and test nothing of a device, so CI runs them once, on the CPU. */
const SLOW = [
  'graph/{conformance,inference,json,scale}.test.ts',
  'io/mutations.test.ts',
  'demo/full.test.ts',
  'cluster/conformance.test.ts',
];

/** These compile hundreds of shaders. `npm test` runs them on the CPU, and CI on WebGPU too. */
const SLOW_ON_WEBGPU = ['trace/control-flow.test.ts', 'io/models/fixtures.test.ts'];

/** Storages, parsers and the like, which are the same on every device. */
const PAGE_SIDE = [
  'demo/**',
  'io/{http,storage,models/bad-input}.test.ts',
  'nn/recovery.test.ts',
  'cluster/server.test.ts',
];

const onDevice = (name, exclude) => ({
  extends: true,
  test: { name, exclude: ['interop/**', ...SLOW, ...exclude], env: { GRADWIRE_DEVICE: name } },
});

const only = (name, include, env = { GRADWIRE_DEVICE: name }, globalSetup) => ({
  extends: true,
  test: { name, include, env: { GRADWIRE_DEVICE: 'webgpu', ...env }, globalSetup },
});

const CASES = 'conformance/cases.test.ts';
const OTHER_SEED = resolve(import.meta.dirname, '../node_modules/.cache/other-seed.jsonl');

const PROJECTS_OF_MODES = {
  test: [
    onDevice('webgpu', ['cpu/**', ...PAGE_SIDE, ...SLOW_ON_WEBGPU]),
    onDevice('cpu', ['docs/**', 'devices/**']),
  ],
  slow: [only('webgpu', SLOW_ON_WEBGPU), only('cpu', SLOW)],
  // Software adapters choose the register kernels, so those for real GPUs run only when forced. The two families for
  // GPUs differ only in the folds of long rows.
  matrix: [
    only('subgroup', [CASES, 'kernels/folds.test.ts'], { GRADWIRE_KERNELS: 'subgroup' }),
    only('workgroup', [CASES, 'kernels/*.test.ts'], {
      GRADWIRE_KERNELS: 'workgroup',
      GRADWIRE_LIMITS: 'default',
    }),
    only('other seed', [CASES], { GRADWIRE_CASES: OTHER_SEED }, 'setup/other-seed.js'),
  ],
};

/** Vitest starts large files first. The longest are tiny, and would leave a core idle at the end. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!/conformance|scale/.test(moduleId));
    const sorted = await super.sort(files);
    return sorted.sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b));
  }
}

export default defineConfig(({ mode }) => ({
  ...fromSource('node'),
  root: import.meta.dirname,
  cacheDir: '../node_modules/.vite',
  test: {
    // One engine serves many files, so a shader is compiled once for all of them.
    isolate: false,
    maxWorkers: 2,
    execArgv: ['--expose-gc'],
    sequence: { sequencer: LongestFirst },
    testTimeout: 120_000,
    projects: PROJECTS_OF_MODES[mode],
  },
}));
