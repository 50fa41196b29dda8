// Installs the peers on first use, then runs the harness from its TypeScript source.

import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { runnerImport } from 'vite';

const here = import.meta.dirname;
const changedAt = (path) => statSync(join(here, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  // Standard output is kept for the tables.
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', {
    cwd: here,
    stdio: ['ignore', 2, 2],
  });
}

const { module: harness } = await runnerImport(join(here, 'harness/main.ts'));
process.exitCode = await harness.main(process.argv.slice(2));
