// Builds a worker into one self-contained script.

import { minify } from 'terser';
import { build, type Plugin, type Rolldown } from 'vite';
import { shaderFiles } from './packs.ts';

async function bundle(entry: string, sourcemap: boolean): Promise<Rolldown.OutputChunk> {
  const [{ output }] = (await build({
    configFile: false,
    logLevel: 'warn',
    plugins: [shaderFiles()],
    build: {
      write: false,
      sourcemap,
      target: 'es2022',
      lib: { entry, formats: ['iife'], fileName: () => 'worker.js', name: 'gradwireWorker' },
      rolldownOptions: { output: { minify: true, comments: { legal: true } } },
    },
  })) as Rolldown.RolldownOutput[];
  return output[0];
}

/** Imports `entry.ts?script` as the text of that script, which a worker can be started from. */
export const workerScript = (): Plugin => ({
  name: 'gradwire:worker-script',
  enforce: 'pre',
  async load(id) {
    if (!id.endsWith('?script')) return null;
    const { code, moduleIds } = await bundle(id.replace('?script', ''), false);
    for (const file of moduleIds) if (!file.startsWith('\0')) this.addWatchFile(file);
    // A user's bundler cannot minify a string, and every page downloads this one.
    const script = id.endsWith('browser-worker.ts?script') ? (await minify(code, { ecma: 2020 })).code : code;
    return { code: `export default ${JSON.stringify(script)};`, map: { mappings: '' } };
  },
});

/** Emits the script as `worker.js`, for pages whose Content Security Policy forbids a blob. */
export const workerFile = (entry: string): Plugin => ({
  name: 'gradwire:worker-file',
  async generateBundle() {
    const { code, map } = await bundle(entry, true);
    this.emitFile({ type: 'asset', fileName: 'worker.js', source: code });
    this.emitFile({ type: 'asset', fileName: 'worker.js.map', source: map!.toString() });
  },
});
