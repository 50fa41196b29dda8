import { resolve } from 'node:path';
import { defineConfig, normalizePath, type Plugin, type UserConfig } from 'vite';
import { packs, shaderFiles } from './build/packs.ts';
import { workerFile, workerScript } from './build/worker.ts';

const fromRoot = (path: string): string => resolve(import.meta.dirname, path);

const SUBPATHS = ['nn', 'graph', 'io', 'exchange', 'debug', 'cluster', 'text'];

/** The subpaths that are not just their folder's index. Only files and sockets work in another way in Node. */
const ENTRIES: Record<string, Record<string, string>> = {
  graph: { browser: 'src/hosts/graph.ts', node: 'src/hosts/graph.ts' },
  io: { browser: 'src/hosts/io.ts', node: 'src/hosts/io-node.ts' },
  text: { node: 'src/hosts/text-node.ts' },
  cluster: { node: 'src/cluster/node.ts' },
};

const sourceOf = (subpath: string, host: string): string =>
  ENTRIES[subpath]?.[host] ?? `src/${subpath}/index.ts`;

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

/** Makes `entry:node:nn` and its kin, which import their host's entry first, so that a subpath works alone. */
function subpathEntries(): Plugin {
  return {
    name: 'gradwire:subpath-entries',
    // Vite resolves a library's entries against the root before it asks a plugin.
    resolveId: (id) => id.match(/entry:\w+:\w+$/)?.[0].replace(/^/, '\0'),
    load(id) {
      if (!id.startsWith('\0entry:')) return null;
      const [, host, folder] = id.split(':');
      const [first, subpath] = [`src/hosts/${host}.ts`, sourceOf(folder, host)].map(fromRoot);
      return `import ${JSON.stringify(first)}; export * from ${JSON.stringify(subpath)};`;
    },
  };
}

/** The plugins and aliases that run the package from its source, as the demo and the tests do. */
export const fromSource = (host: 'browser' | 'node'): UserConfig => ({
  plugins: [shaderFiles(), packs(), workerScript()],
  resolve: {
    alias: [
      { find: /^gradwire$/, replacement: fromRoot(`src/hosts/${host}.ts`) },
      ...SUBPATHS.map((name) => ({ find: `gradwire/${name}`, replacement: fromRoot(sourceOf(name, host)) })),
    ],
  },
});

/**
 * A module goes to the first chunk that takes it or imports it. A subpath thus adds nothing to the core, and a
 * bundler can leave out the chunks that a program does not use.
 */
const CHUNKS = Object.entries({
  core: /comlink\.mjs|src\/(protocol(?!\/(contracts|fields))|core|ops|autodiff|trace|linalg)\/|src\/index\.ts/,
  'browser-host': /src\/hosts\/browser/,
  'node-worker': /src\/hosts\/node-/,
  'node-host': /src\/hosts\/node\.ts/,
  'custom-devices': /src\/debug\/custom\//,
  // A page's `gradwire/cluster` shares only these with the file formats.
  'store-libraries': /idb-keyval|base64-encoding/,
  arrays: /src\/exchange\/(arrays|layout)/,
  'in-thread': /src\/exchange\/(buffers|in-thread)/,
  optimizer: /src\/nn\/optimizer\.ts/,
  // A loaded model is a module, and a Keras model has batch norms.
  modules: /src\/nn\/(module\.ts|layers\/normalization)/,
  contracts: /src\/protocol\/(contracts|fields)/,
  graphs: /src\/graph\/(?!index)/,
  // Both the ops of `gradwire/graph` and the checkpoint reader need this, and neither needs the other.
  'tensorflow-types': /src\/io\/weights\/tensorflow\/data-types/,
  'foreign-ops': /src\/models\/(ops|shapes|foreign-op)/,
  'tensorflow-ops': /src\/models\/tensorflow\/ops/,
  'onnx-ops': /src\/models\/onnx\/ops/,
  'graph-host': /src\/hosts\/graph/,
  weights: /src\/io\/(weights\/(?!npz|gguf|tensorflow\/)|training\/|files)/,
  // With Hugging Face's library, which `loadWeights` imports only for such a file.
  gguf: /src\/io\/weights\/gguf/,
  // With the protobuf library, which `loadWeights` imports only for a TensorFlow checkpoint.
  'tensorflow-checkpoints': /src\/io\/weights\/tensorflow\//,
  'tensorflow-graphs': /src\/models\/tensorflow\/[\w-]+\.ts/,
  'load-model': /src\/models\/(?!tensorflow\/export|onnx|keras)/,
  'onnx-reader': /src\/models\/onnx\//,
  'keras-reader': /src\/models\/keras\/(?!archive)/,
  'save-model': /src\/models\/tensorflow\/export\//,
  'cluster-shared': /src\/cluster\/(remote|groups|parallel|data-parallel|tensorflow\/api)/,
}).map(([name, pattern]) => ({ name, test: (id: string) => pattern.test(normalizePath(id)) }));

const library: UserConfig = {
  plugins: [
    shaderFiles(),
    packs(),
    workerScript(),
    workerFile(fromRoot('src/hosts/browser-worker.ts')),
    subpathEntries(),
    declarations({
      index: 'src/hosts/types.ts',
      ...Object.fromEntries(SUBPATHS.map((name) => [name, sourceOf(name, 'browser')])),
    }),
  ],
  publicDir: false,
  build: {
    target: 'es2022',
    minify: false,
    sourcemap: true,
    license: { fileName: 'THIRD-PARTY-LICENSES.md' },
    lib: {
      entry: {
        index: 'src/hosts/browser.ts',
        node: 'src/hosts/node.ts',
        cli: 'src/cluster/server/cli.ts',
        ...Object.fromEntries(SUBPATHS.map((name) => [name, `entry:browser:${name}`])),
        ...Object.fromEntries(SUBPATHS.map((name) => [`${name}-node`, `entry:node:${name}`])),
      },
      formats: ['es'],
    },
    rolldownOptions: {
      external: /^node:/,
      checks: { bundlerTimings: false },
      // The GGUF library imports a few constants from this catalogue of 300 KB.
      treeshake: { moduleSideEffects: [{ test: /@huggingface[\\/]tasks/, sideEffects: false }] },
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
  ...['chat', 'models', 'gpt', 'simulation', 'teach', 'playground', 'benchmark'].map(
    (name) => `demo/${name}/index.html`,
  ),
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

/** A test imports these to reach the engine of the page that it drives. */
const TEST_ENTRIES: Record<string, string> = {
  'src/hosts/browser.ts': 'src/hosts.js',
  'src/hosts/io.ts': 'src/io.js',
};

const demoUnderTest: UserConfig = {
  ...demo,
  build: {
    rolldownOptions: {
      input: [...PAGES, ...Object.keys(TEST_ENTRIES)],
      preserveEntrySignatures: 'allow-extension',
      output: {
        entryFileNames: ({ facadeModuleId }) =>
          TEST_ENTRIES[facadeModuleId?.match(/src\/hosts\/.*/)?.[0] ?? ''] ?? '[hash].js',
      },
    },
  },
};

export default defineConfig(
  ({ mode }) => ({ library, test: demoUnderTest, node: fromSource('node') })[mode] ?? demo,
);
