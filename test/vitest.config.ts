import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { fromSource } from '../vite.config.js';
import { lavapipeDriver } from './setup/lavapipe.js';

/** `npm test` runs all other files on the CPU. These take long, so they wait for a later mode. */
const LATER_ON_CPU = {
  slow: [
    'cluster/{kernels,parallel,remote}.test.ts',
    'cpu/kernels.test.ts',
    'demo/full.test.ts',
    'engine/memory.test.ts',
    'graph/json.test.ts',
    'io/{http,mutations,*/bad-input}.test.ts',
    'trace/vmap.test.ts',
  ],
  all: [
    '{cluster,dtypes,graph}/conformance.test.ts',
    '{graph,trace}/scale.test.ts',
    'cluster/server.test.ts',
    'cpu/memory.test.ts',
    'graph/inference.test.ts',
    'io/export-round-trip.test.ts',
  ],
};
const LONG = Object.values(LATER_ON_CPU).flat();

/** On WebGPU most of the time goes into compiling shaders, so each mode takes a part of the files. */
const ON_WEBGPU = {
  test: [
    'docs/*.test.ts',
    'devices/{cross-checker,in-thread}.test.ts',
    'engine/{failures,interleaving,known-faults,lifecycle}.test.ts',
  ],
  slow: [
    'debug/*.test.ts',
    'devices/{compatibility,placement}.test.ts',
    'kernels/*.test.ts',
    'nn/fit.test.ts',
    'trace/{devices,jit}.test.ts',
  ],
};

/** Storages, parsers and the like, which are the same on every device. */
const PAGE_SIDE = [
  'cluster/{conformance,kernels,server}.test.ts',
  'graph/{conformance,inference,json,scale}.test.ts',
  'demo/**',
  'io/{http,mutations,storage,*/bad-input}.test.ts',
  'nn/recovery.test.ts',
  'text/loading.test.ts',
];

const EVERY = ['**/*.test.ts'];
const CASES = ['conformance/*.test.ts'];
const KERNELS = ['kernels/*.test.ts'];
const OTHER_SEED = resolve(import.meta.dirname, '../node_modules/.cache/other-seed.jsonl');

const project = (name, device, include, { exclude = [], env, globalSetup } = {}) => ({
  extends: true,
  test: {
    name,
    include,
    exclude: ['interop/**', ...(include === EVERY ? ['lavapipe/**'] : []), ...exclude],
    env: { GRADWIRE_DEVICE: device, ...env },
    globalSetup,
  },
});

// Software adapters choose the register kernels, so those for real GPUs run only when forced.
const forced = (family, include, limits) =>
  project(`${family}, ${limits} limits`, 'webgpu', include, {
    env: { GRADWIRE_KERNELS: family, GRADWIRE_LIMITS: limits },
  });

const onLavapipe = (include, env, name = 'lavapipe') =>
  project(name, 'webgpu', include, {
    env: {
      VK_DRIVER_FILES: lavapipeDriver,
      GRADWIRE_KERNELS: 'subgroup',
      GRADWIRE_ADAPTER: 'llvmpipe',
      GRADWIRE_DAWN_FLAGS: 'enable-dawn-features=allow_unsafe_apis,use_vulkan_memory_model',
      ...env,
    },
    globalSetup: 'setup/lavapipe.js',
  });

/** Each has a folder of its own, since projects run side by side. */
const savingShaders = (name, env) =>
  onLavapipe(
    [`lavapipe/${name}.test.ts`],
    {
      MESA_SHADER_CACHE_DISABLE: '1',
      MESA_SPIRV_DUMP_PATH: resolve(import.meta.dirname, `../node_modules/.cache/gradwire-${name}`),
      ...env,
    },
    name,
  );

/** With no flags Dawn offers no subgroup matrices, which the GPU that it compiles for lacks. */
const spills = (GRADWIRE_SPILLS) => savingShaders('spills', { GRADWIRE_DAWN_FLAGS: '', GRADWIRE_SPILLS });

const PROJECTS_OF_MODES = {
  test: [
    project('webgpu', 'webgpu', [...ON_WEBGPU.test, ...CASES], { env: { GRADWIRE_CHECKS: 'value,refusal' } }),
    project('cpu', 'cpu', EVERY, { exclude: ['docs/**', 'devices/**', ...LONG] }),
  ],
  slow: [
    project('webgpu', 'webgpu', [...ON_WEBGPU.slow, ...CASES], {
      // These take long to compile for registers. The kernels for real GPUs have most of them below.
      exclude: ['kernels/{attention,long-sums,products,quantized}.test.ts'],
      env: { GRADWIRE_CHECKS: 'gradient' },
    }),
    project('cpu', 'cpu', LATER_ON_CPU.slow),
    // The tests in kernels/ have sizes for each variant. The subgroup family differs only in how it reduces a row.
    // Lavapipe compiles kernels that have barriers several times as fast as SwiftShader.
    onLavapipe(
      ['kernels/!(long-sums|science).test.ts'],
      { GRADWIRE_KERNELS: 'workgroup', GRADWIRE_LIMITS: 'compatibility' },
      'workgroups',
    ),
    onLavapipe(['dtypes/oracle.test.ts'], { GRADWIRE_DTYPE: 'float16' }),
    savingShaders('subgroup-matrices'),
    spills('nearest'),
  ],
  // Any file runs on WebGPU in this mode.
  all: [
    project('webgpu', 'webgpu', EVERY, {
      exclude: ['cpu/**', ...PAGE_SIDE],
      env: { GRADWIRE_JIT: 'on,off' },
    }),
    project('cpu', 'cpu', LATER_ON_CPU.all),
    project('one thread', 'cpu', [...CASES, ...KERNELS], { env: { GRADWIRE_THREADS: '1' } }),
    forced('workgroup', [...CASES, ...KERNELS], 'default'),
    forced('subgroup', [...CASES, ...KERNELS], 'adapter'),
    onLavapipe(['dtypes/*.test.ts', 'devices/large-weights.test.ts', 'text/models.test.ts', ...KERNELS]),
    spills('all'),
    project('other seed', 'webgpu', ['conformance/cases.test.ts'], {
      env: { GRADWIRE_CASES: OTHER_SEED },
      globalSetup: 'setup/other-seed.js',
    }),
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
