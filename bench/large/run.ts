// The large rows in a clone, where they are built from the source.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fromBench, withBuild } from '../harness/build.js';

const runIn = async (folder: string): Promise<number> =>
  spawnSync(process.execPath, [join(folder, 'large.mjs'), ...process.argv.slice(3)], { stdio: 'inherit' })
    .status ?? 1;

const input = { large: fromBench('large/main.ts') };
process.exitCode = await withBuild('node', runIn, { build: { ssr: true, rolldownOptions: { input } } });
