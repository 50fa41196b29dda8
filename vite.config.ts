import { resolve } from 'node:path';
import { defineConfig, normalizePath, type Plugin, type UserConfig } from 'vite';
import { cachedKernels } from './src/devices/cpu/compile.ts';
import { bundleWorker, wgsl } from './src/worker/bundle.ts';

const fromRoot = (path: string): string => resolve(import.meta.dirname, path);

/** Imports the CPU device's WebAssembly as JavaScript, so that there is no file to host. */
function cpuKernels(): Plugin {
  return {
    name: 'gradwire:cpu-kernels',
    resolveId: (id) => (id === 'gradwire:cpu-kernels' ? '\0cpu-kernels' : null),
    async load(id) {
      if (id !== '\0cpu-kernels') return null;
      const { json, inputs } = await cachedKernels(import.meta.dirname);
      for (const file of inputs) this.addWatchFile(file);
      return `export default ${json};`;
    },
  };
}

/** Imports `entry.ts?script` as the text of one self-contained script, which a worker can be started from. */
function workerScript(): Plugin {
  return {
    name: 'gradwire:worker-script',
    enforce: 'pre',
    async load(id) {
      if (!id.endsWith('?script')) return null;
      const { code, moduleIds } = await bundleWorker(import.meta.dirname, id.replace('?script', ''));
      for (const file of moduleIds) if (!file.startsWith('\0')) this.addWatchFile(file);
      return `export default ${JSON.stringify(code)};`;
    },
  };
}

/** Emits the same script as a file, for pages whose Content Security Policy forbids a blob. */
function workerFile(): Plugin {
  return {
    name: 'gradwire:worker-file',
    async generateBundle() {
      const { code } = await bundleWorker(import.meta.dirname, fromRoot('src/worker/browser-entry.ts'));
      this.emitFile({ type: 'asset', fileName: 'worker.js', source: code });
    },
  };
}

/** Emits the declarations as a bundle, so that no internal type, nor comlink's, reaches a user's compiler. */
function declarations(input: Record<string, string>): Plugin {
  return {
    name: 'gradwire:declarations',
    async writeBundle({ dir }) {
      const [{ rollup }, { dts }] = await Promise.all([import('rollup'), import('rollup-plugin-dts')]);
      const bundle = await rollup({
        input,
        external: 'comlink',
        treeshake: { moduleSideEffects: 'no-external' },
        plugins: [dts({ tsconfig: fromRoot('src/tsconfig.json') })],
      });
      await bundle.write({
        dir,
        chunkFileNames: 'core.d.ts',
        banner: '/// <reference lib="esnext.disposable" />',
      });
    },
  };
}

/** The plugins and aliases that run the package from its source, as the demo and the tests do. */
export const fromSource = (host: 'browser' | 'node'): UserConfig => ({
  plugins: [wgsl(), cpuKernels(), workerScript()],
  resolve: {
    alias: [
      { find: /^gradwire$/, replacement: fromRoot(`src/hosts/${host}.ts`) },
      { find: /^gradwire\/(nn|graph|exchange|debug)$/, replacement: fromRoot('src/$1/index.ts') },
      {
        find: /^gradwire\/(io|cluster)$/,
        replacement: fromRoot(`src/$1/${host === 'node' ? 'node' : 'index'}.ts`),
      },
    ],
  },
});

const SUBPATHS = {
  nn: 'src/nn/index.ts',
  graph: 'src/graph/index.ts',
  io: 'src/io/index.ts',
  exchange: 'src/exchange/index.ts',
  debug: 'src/debug/index.ts',
  cluster: 'src/cluster/index.ts',
};

/**
 * A module goes to the first chunk that takes it or imports it. A subpath thus adds nothing to the core, and a
 * bundler can leave out the chunks that a program does not use.
 */
const CHUNKS = Object.entries({
  // The worker starts with its own copy of these, which costs little once gzipped if it follows them closely.
  protocol: /comlink\.mjs|src\/protocol\//,
  'browser-worker': /browser-entry\.ts\?script/,
  core: /src\/(core|ops|autodiff|trace)\/|src\/index\.ts/,
  'node-worker': /node-entry\.ts\?script|src\/hosts\/node-/,
  'custom-devices': /src\/debug\/custom\//,
  // A page's `gradwire/cluster` shares only these with the file formats.
  'store-libraries': /idb-keyval|base64-encoding/,
  arrays: /src\/exchange\/(arrays|layout)/,
  'in-thread': /src\/exchange\/(buffers|in-thread)/,
  optimizer: /src\/nn\/optimizer\.ts/,
  graphs: /src\/graph\/(?!index)/,
  weights: /src\/io\/(weights\/(?!npz)|training\/|storage\/files|tensorflow\/)/,
  'load-model': /src\/io\/model\//,
  'save-model': /src\/io\/export\//,
  'cluster-shared': /src\/cluster\/(remote|groups|parallel|data-parallel|tensorflow\/api)/,
}).map(([name, pattern]) => ({ name, test: (id: string) => pattern.test(normalizePath(id)) }));

const library: UserConfig = {
  plugins: [
    wgsl(),
    cpuKernels(),
    workerScript(),
    workerFile(),
    declarations({ index: 'src/hosts/types.ts', ...SUBPATHS }),
  ],
  publicDir: false,
  build: {
    target: 'es2022',
    minify: false,
    license: { fileName: 'THIRD-PARTY-LICENSES.md' },
    lib: {
      entry: {
        index: 'src/hosts/browser.ts',
        node: 'src/hosts/node.ts',
        'io-node': 'src/io/node.ts',
        'cluster-node': 'src/cluster/node.ts',
        cli: 'src/cluster/server/cli.ts',
        ...SUBPATHS,
      },
      formats: ['es'],
    },
    rolldownOptions: {
      external: /^node:/,
      checks: { bundlerTimings: false },
      // It would move the worker's script out of its chunk.
      optimization: { inlineConst: false },
      output: {
        codeSplitting: { groups: CHUNKS },
        chunkFileNames: ({ name }) => `${name.replace(/^_/, '')}.js`,
        comments: { jsdoc: false, legal: true },
      },
    },
  },
};

const PAGES = [
  'index.html',
  ...['gpt', 'simulation', 'teach', 'playground', 'benchmark'].map((name) => `demo/${name}/index.html`),
];

const demo: UserConfig = {
  ...fromSource('browser'),
  base: './',
  // Otherwise every page in the repository is scanned, and the benchmark's peers are bundled too.
  optimizeDeps: { entries: [...PAGES, 'demo/playground/runner/main.ts'] },
  worker: { format: 'es', plugins: () => fromSource('browser').plugins! },
  build: { outDir: 'demo/dist', rolldownOptions: { input: PAGES } },
  // Only a cross-origin isolated page may share memory between threads. `vite preview` inherits these.
  server: {
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
};

/** With two more entries, through which a test reaches the engine of the page that it drives. */
const demoUnderTest: UserConfig = {
  ...demo,
  build: {
    rolldownOptions: {
      input: [...PAGES, 'src/hosts/browser.ts', 'src/io/index.ts'],
      preserveEntrySignatures: 'allow-extension',
      output: {
        entryFileNames: ({ facadeModuleId }) =>
          facadeModuleId?.match(/src\/\w+/)?.[0].concat('.js') ?? '[hash].js',
      },
    },
  },
};

export default defineConfig(
  ({ mode }) => ({ library, test: demoUnderTest, node: fromSource('node') })[mode] ?? demo,
);
