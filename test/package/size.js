// Holds the core with its worker, and each pack of kernels, to their budgets, as a user's bundler leaves them.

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

const packOf = ({ path }) => basename(path).match(/^\w+-kernels/)?.[0];
const BUDGETS = { core: 100_000, 'cpu-kernels': 60_000 };
const SHADER_PACK_BUDGET = 12_000;
const kilobytes = (count) => `${(count / 1000).toFixed(1)} KB`;

const sizes = {};
for (const file of outputFiles) {
  const part = packOf(file) ?? 'core';
  sizes[part] = (sizes[part] ?? 0) + gzipSync(file.contents).length;
}
for (const [part, bytes] of Object.entries(sizes)) {
  const budget = BUDGETS[part] ?? SHADER_PACK_BUDGET;
  console.log(`${part}: ${kilobytes(bytes)} gzipped, of a budget of ${kilobytes(budget)}`);
  if (bytes > budget) process.exitCode = 1;
}
