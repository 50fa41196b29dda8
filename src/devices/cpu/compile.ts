// Compiles the kernels at build time. vite.config.ts makes a module of the result.

import * as asc from 'assemblyscript/asc';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { CpuKernels } from '../../protocol/devices.js';

/** The import of the memory: its name, its kind, and then the flags of its limits. */
const MEMORY_IMPORT = Buffer.from('memory\x02');

/** TypeScript's tools refuse a decorator on a function, so `@inline` is added here. */
const withInlining = (source: string): string =>
  source.replace(/^(export )?function \w+\([^)]*\): v128 /gm, '@inline $&');

async function compileBuild(
  folder: string,
  features: string,
  onRead: (file: string) => void,
): Promise<Buffer> {
  let binary: Uint8Array | undefined;
  const flags =
    '-O3 --noAssert --runtime stub --use abort= --importMemory --noExportMemory --maximumMemory 65536';
  const { error, stderr } = await asc.main(
    ['index.ts', '--baseDir', folder, '--outFile', 'kernels.wasm', '--enable', features, ...flags.split(' ')],
    {
      async readFile(name) {
        const file = resolve(folder, name);
        const source = await readFile(file, 'utf8').catch(() => null);
        if (source) onRead(file);
        return source && withInlining(source);
      },
      writeFile: (_, contents) => void (binary = contents as Uint8Array),
    },
  );
  if (error) throw new Error(`The CPU kernels did not compile:\n${stderr.toString()}`);
  return Buffer.from(binary!);
}

export async function compileKernels(folder: string, onRead: (file: string) => void): Promise<CpuKernels> {
  const build = async (features: string): Promise<CpuKernels['plain']> => {
    const binary = await compileBuild(folder, features, onRead);
    return {
      base64: binary.toString('base64'),
      limitsAt: binary.indexOf(MEMORY_IMPORT) + MEMORY_IMPORT.length,
    };
  };
  return { plain: await build('simd'), relaxed: await build('simd,relaxed-simd') };
}
