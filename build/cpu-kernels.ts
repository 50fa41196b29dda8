// Compiles the kernels at build time. vite.config.ts makes a module of the result.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { CpuBuild, CpuKernels } from '../src/protocol/packs.js';

/** The import of the memory: its name, its kind, and then the flags of its limits. */
const MEMORY_IMPORT = Buffer.from('memory\x02');

/** TypeScript's tools refuse a decorator on a function, so `@inline` is added here. */
const withInlining = (source: string): string =>
  source.replace(/^(export )?function \w+(<T>)?\([^)]*\): v128 /gm, '@inline $&');

async function compileBuild(folder: string, features: string): Promise<Buffer> {
  const asc = await import('assemblyscript/asc');
  let binary: Uint8Array | undefined;
  const flags =
    '-O3 --noAssert --runtime stub --use abort= --importMemory --noExportMemory --maximumMemory 65536';
  const { error, stderr } = await asc.main(
    ['index.ts', '--baseDir', folder, '--outFile', 'kernels.wasm', '--enable', features, ...flags.split(' ')],
    {
      async readFile(name) {
        const source = await readFile(resolve(folder, name), 'utf8').catch(() => null);
        return source && withInlining(source);
      },
      writeFile: (_, contents) => void (binary = contents as Uint8Array),
    },
  );
  if (error) throw new Error(`The CPU kernels did not compile:\n${stderr.toString()}`);
  return Buffer.from(binary!);
}

async function compileKernels(folder: string, features: string): Promise<CpuKernels> {
  const binary = await compileBuild(folder, features);
  return {
    base64: binary.toString('base64'),
    limitsAt: binary.indexOf(MEMORY_IMPORT) + MEMORY_IMPORT.length,
  };
}

/** The kernels as JSON, and the files that they depend on. Compiling is half of a build, so the result is kept. */
export async function cachedKernels(
  root: string,
  { features, folder: name }: CpuBuild,
): Promise<{ json: string; inputs: string[] }> {
  const folder = resolve(root, 'src/devices/cpu/assembly');
  const inputs = [
    ...readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.ts'))
      .map((path) => resolve(folder, path)),
    resolve(root, 'build/cpu-kernels.ts'),
    resolve(root, 'node_modules/assemblyscript/package.json'),
  ];
  const hash = createHash('sha256').update(features + name);
  for (const input of inputs) hash.update(readFileSync(input));
  const cache = resolve(root, 'node_modules/.cache/gradwire');
  const file = resolve(cache, `${hash.digest('hex')}.json`);
  if (!existsSync(file)) {
    const json = JSON.stringify(await compileKernels(resolve(folder, name), features));
    mkdirSync(cache, { recursive: true });
    // Builds run side by side, and none may read half a file.
    writeFileSync(`${file}.${process.pid}`, json);
    renameSync(`${file}.${process.pid}`, file);
  }
  return { json: readFileSync(file, 'utf8'), inputs };
}
