// Bundles the suite with the library's current source, so that a run never measures a stale dist/.

import { mkdtemp, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { build, mergeConfig, type InlineConfig } from 'vite';
import { fromSource } from '../../vite.config.js';

export const fromBench = (path: string): string => resolve(import.meta.dirname, '..', path);

const PLATFORMS = {
  browser: {},
  node: {
    // Inside node_modules, only the extension tells Node that a file is a module.
    build: {
      ssr: 'node-entry.ts',
      rolldownOptions: { output: { entryFileNames: '[name].mjs', chunkFileNames: '[name].mjs' } },
    },
    // Under this name the runtime has its build for Node.
    resolve: { alias: [{ find: /^onnxruntime-web\/(wasm|webgpu)$/, replacement: 'onnxruntime-web' }] },
    ssr: {
      // TensorFlow.js ships its gradients only as modules, which Node cannot load unbundled.
      noExternal: true,
      // These load binaries from their own folders.
      external: ['webgpu', 'onnxruntime-web', '@tensorflow/tfjs-backend-wasm'],
      resolve: { mainFields: ['module', 'main'] },
    },
  },
} satisfies Record<string, InlineConfig>;

type Platform = keyof typeof PLATFORMS;

export async function buildFor(
  platform: Platform,
  outDir: string,
  changes: InlineConfig = {},
): Promise<void> {
  const common: InlineConfig = {
    configFile: false,
    root: fromBench('suite'),
    logLevel: 'error',
    build: { outDir, target: 'es2022', minify: false, reportCompressedSize: false },
  };
  await build(mergeConfig(mergeConfig({ ...fromSource(platform), ...common }, PLATFORMS[platform]), changes));
}

export async function withBuild<T>(
  platform: Platform,
  use: (folder: string) => Promise<T>,
  changes?: InlineConfig,
): Promise<T> {
  // Runs may overlap, so each has its own folder. From this one, Node still finds Dawn.
  const outDir = await mkdtemp(fromBench('node_modules/.build-'));
  try {
    await buildFor(platform, outDir, changes);
    return await use(outDir);
  } finally {
    await rm(outDir, { recursive: true });
  }
}
