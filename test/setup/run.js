// Runs a script as `node` does, in an environment where Dawn has an adapter.

import { spawnSync } from 'node:child_process';
import { dawnEnvironment } from './dawn.js';

const { status } = spawnSync(process.execPath, process.argv.slice(2), {
  stdio: 'inherit',
  env: dawnEnvironment(),
});
process.exitCode = status ?? 1;
