// Builds the worker into one small script. It runs at build time only.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, parseSync, Visitor, type Plugin, type Rolldown } from 'vite';
import { minifyWgsl } from '../devices/webgpu/minify.ts';

/** Imports a `.wgsl` file as its minified text. */
export const wgsl = (): Plugin => ({
  name: 'gradwire:wgsl',
  load: (id) =>
    id.endsWith('.wgsl') ? `export default ${JSON.stringify(minifyWgsl(readFileSync(id, 'utf8')))};` : null,
});

const filesIn = (folder: string, extension: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension))
    .sort()
    .map((name) => join(folder, name));

const codeOf = (files: readonly string[]): string =>
  files.map((file) => readFileSync(file, 'utf8').replace(/\/\*[^]*?\*\/|\/\/.*/g, '')).join('\n');

/** The protocol comes first and the shaders stay together, because gzip finds only the repeats that are near. */
function inOrder(root: string, entry: string): Plugin {
  const first = [...filesIn(join(root, 'src/protocol'), '.ts'), ...filesIn(join(root, 'shaders'), '.wgsl')];
  const imports = ['comlink', ...first].map((file) => `import ${JSON.stringify(file)};`).join('');
  return { name: 'gradwire:in-order', transform: (code, id) => (id === entry ? imports + code : null) };
}

/** The members that the worker's own classes and interfaces declare, less each name that anything outside may know. */
function internalMembers(root: string): RegExp {
  const sources = ['src/worker', 'src/devices'].flatMap((folder) => filesIn(join(root, folder), '.ts'));
  const isAssembly = (file: string): boolean => file.includes('assembly');
  const own = codeOf(sources.filter((file) => !isAssembly(file)));
  const outside = codeOf([
    ...['src/protocol', 'src/hosts'].flatMap((folder) => filesIn(join(root, folder), '.ts')),
    ...filesIn(join(root, 'node_modules/@webgpu/types/dist'), '.d.ts'),
    ...filesIn(join(root, 'node_modules/typescript/lib'), '.d.ts').filter((file) => file.includes('lib.')),
    ...['worker_threads', 'events', 'process'].map((name) =>
      join(root, `node_modules/@types/node/${name}.d.ts`),
    ),
    join(root, 'node_modules/comlink/dist/esm/comlink.mjs'),
  ]);
  const exported = codeOf(sources.filter(isAssembly)).match(/export function \w+/g)!;
  // The keys of some objects become names in a shader.
  const inShaders = `${codeOf(filesIn(join(root, 'shaders'), '.wgsl'))} ${own.match(/params\.\w+/g)}`;
  const known = new Set(`${outside} ${exported} ${inShaders} ${own.match(/'\w+'/g)}`.match(/[a-z\d]+/gi));
  const members = own.match(
    /(?<=^ {2}(?:readonly |async |get ))[a-z]+(?=[?:(<] ?| =)|(?<=^ {2})[a-z]+(?=\??[(<])/gim,
  )!;
  return new RegExp(`^(${[...new Set(members)].filter((name) => !known.has(name)).join('|')})$`);
}

/** Most bundlers give the page's copy of the protocol these quotes, and gzip then finds longer repeats. */
function withDoubleQuotes(code: string): string {
  const characters = code.split('');
  new Visitor({
    TemplateLiteral({ start, end }) {
      const isPlain = /^`[^$"\\\n]*`$/.test(code.slice(start, end));
      if (isPlain) characters[start] = characters[end - 1] = '"';
    },
  }).visit(parseSync('worker.js', code).program);
  return characters.join('');
}

export async function bundleWorker(
  root: string,
  entry: string,
): Promise<Pick<Rolldown.OutputChunk, 'code' | 'moduleIds'>> {
  // The server's script for each client has no size budget, and calls a library by names that must stay.
  const isEngine = !entry.includes('session-entry');
  const [{ output }] = (await build({
    configFile: false,
    logLevel: 'warn',
    plugins: isEngine ? [wgsl(), inOrder(root, entry)] : [],
    build: {
      write: false,
      target: 'es2022',
      lib: { entry, formats: ['iife'], name: 'gradwireWorker' },
      rolldownOptions: {
        output: {
          minify: !isEngine || { mangleProps: { include: internalMembers(root) } },
          comments: { legal: true },
        },
      },
    },
  })) as Rolldown.RolldownOutput[];
  return { code: withDoubleQuotes(output[0].code), moduleIds: output[0].moduleIds };
}
