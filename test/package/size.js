// Holds the core with its worker, and the CPU device's chunk, to their budgets, as a user's bundler leaves them.

import { buildSync } from 'esbuild';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';

const { outputFiles } = buildSync({
  stdin: { contents: "export * from 'gradwire';", resolveDir: import.meta.dirname },
  // The repository's own settings would point the name at the source.
  tsconfigRaw: {},
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  outdir: 'unwritten',
  write: false,
});

const isCpuChunk = ({ path }) => basename(path).startsWith('cpu-kernels');
const kilobytes = (count) => `${(count / 1000).toFixed(1)} KB`;

for (const [part, budget, files] of [
  ['The core with its worker', 100_000, outputFiles.filter((file) => !isCpuChunk(file))],
  ["The CPU device's chunk", 60_000, outputFiles.filter(isCpuChunk)],
]) {
  const bytes = files.reduce((total, { contents }) => total + gzipSync(contents).length, 0);
  console.log(`${part}: ${kilobytes(bytes)} gzipped, of a budget of ${kilobytes(budget)}`);
  if (bytes === 0 || bytes > budget) process.exitCode = 1;
}
