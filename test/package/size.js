// Holds the core, with its worker, to its budget, as a user's bundler and minifier leave it.

import { buildSync } from 'esbuild';
import { gzipSync } from 'node:zlib';

const BUDGET_BYTES = 100_000;

const { outputFiles } = buildSync({
  stdin: { contents: "export * from 'gradwire';", resolveDir: import.meta.dirname },
  // The repository's own settings would point the name at the source.
  tsconfigRaw: {},
  bundle: true,
  minify: true,
  format: 'esm',
  write: false,
});
const bytes = gzipSync(outputFiles[0].contents).length;

const kilobytes = (count) => `${(count / 1000).toFixed(1)} KB`;
console.log(
  `The core with its worker: ${kilobytes(bytes)} gzipped, of a budget of ${kilobytes(BUDGET_BYTES)}`,
);
if (bytes > BUDGET_BYTES) process.exitCode = 1;
