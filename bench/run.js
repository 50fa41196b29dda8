// Installs the peers on first use, then runs one of the scripts from its TypeScript source.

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

// Each does its work while it is imported. After that the runner is closed, and the build could import no compiler.
const scripts = {
  pack: 'kit/pack.ts',
  large: 'large/run.ts',
  models: 'models/main.ts',
  text: 'text/main.ts',
};
await runnerImport(join(here, scripts[process.argv[2]] ?? 'harness/main.ts'));
