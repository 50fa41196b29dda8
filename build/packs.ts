// Builds the packs of kernels as JavaScript chunks, so that there is no file to host.

import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { normalizePath, type Plugin } from 'vite';
import { CPU_PACKS, packOf, SHADER_PACKS } from '../src/protocol/packs.ts';
import { cachedKernels } from './cpu-kernels.ts';

const ROOT = join(import.meta.dirname, '..');
const SHADERS = join(ROOT, 'shaders');

const nameOf = (path: string): string => normalizePath(relative(SHADERS, path)).replace(/\.wgsl$/, '');

/** Importing a `.wgsl` file gives its name. Its text travels in a pack. */
export const shaderFiles = (): Plugin => ({
  name: 'gradwire:shader-files',
  load: (id) => (id.endsWith('.wgsl') ? `export default ${JSON.stringify(nameOf(id))};` : null),
});

/** The line breaks stay, because a line with a `$name` may be repeated. */
const withoutComments = (wgsl: string): string => wgsl.replace(/ *\/\/.*/g, '').replace(/^\s+/gm, '');

function shaderPack(pack: string): { json: string; inputs: string[] } {
  const inputs = readdirSync(SHADERS, { recursive: true, encoding: 'utf8' })
    .map((name) => join(SHADERS, name))
    .filter((path) => path.endsWith('.wgsl') && packOf(nameOf(path)) === pack)
    .sort();
  const texts = inputs.map((path) => [nameOf(path), withoutComments(readFileSync(path, 'utf8'))]);
  return { json: JSON.stringify(Object.fromEntries(texts)), inputs };
}

/** Makes `gradwire:packs`, which has a function that imports each pack. */
export const packs = (): Plugin => ({
  name: 'gradwire:packs',
  resolveId: (id) => (/^gradwire:(packs|[\w-]+-kernels)$/.test(id) ? id.replace('gradwire:', '\0') : null),
  async load(id) {
    if (id === '\0packs') {
      const names = [...Object.keys(CPU_PACKS), 'webgpu', ...SHADER_PACKS];
      return `export default { ${names.map((name) => `'${name}': () => import('gradwire:${name}-kernels')`).join()} };`;
    }
    if (!id.startsWith('\0') || !id.endsWith('-kernels')) return null;
    const pack = id.slice(1, -'-kernels'.length);
    const build = CPU_PACKS[pack as keyof typeof CPU_PACKS];
    const { json, inputs } = build ? await cachedKernels(ROOT, build) : shaderPack(pack);
    for (const file of inputs) this.addWatchFile(file);
    return { code: `export default ${json};`, map: { mappings: '' } };
  },
});
