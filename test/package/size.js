// Holds what a user downloads to its budgets, as a bundler leaves it: minified and gzipped.

import { buildSync } from 'esbuild';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';

/** The bytes of each pack of kernels and of the ONNX reader, and as `core` those of all else. */
function sizesOf(program) {
  const { outputFiles } = buildSync({
    stdin: { contents: program, resolveDir: import.meta.dirname },
    // The repository's own settings would point the name at the source.
    tsconfigRaw: {},
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    outdir: 'unwritten',
    write: false,
    logLevel: 'error',
  });
  const sizes = {};
  for (const { path, contents } of outputFiles) {
    const part = basename(path).match(/^([\w-]+-kernels|onnx-reader)/)?.[0] ?? 'core';
    sizes[part] = (sizes[part] ?? 0) + gzipSync(contents).length;
  }
  return sizes;
}

const { core, ...packs } = sizesOf("export * from 'gradwire';");
const oneOp = sizesOf("import { add } from 'gradwire'; add(1, 2).item();");
const models = sizesOf("export { loadModel } from 'gradwire/io';");
const kilobytes = (count) => `${(count / 1000).toFixed(1)} KB`;

for (const [part, bytes, budget] of [
  ['The whole core, with its worker', core, 140_000],
  ['All that one op on WebGPU fetches', oneOp.core + oneOp['webgpu-kernels'], 110_000],
  ['The ONNX reader', models['onnx-reader'], 60_000],
  ...Object.entries(packs).map(([name, bytes]) => [
    name,
    bytes,
    name.endsWith('cpu-kernels') ? 60_000 : 12_000,
  ]),
]) {
  console.log(`${part}: ${kilobytes(bytes)} gzipped, of a budget of ${kilobytes(budget)}`);
  if (!(bytes <= budget)) process.exitCode = 1;
}
