// Bundles the kit, which needs only Node and the `webgpu` package on its host.

import { rm } from 'node:fs/promises';
import { buildFor, fromBench } from '../harness/build.js';

const outDir = fromBench('dist');
await rm(outDir, { recursive: true, force: true });
const input = {
  'node-entry': fromBench('suite/node-entry.ts'),
  'check-gpu': fromBench('kit/check-gpu.ts'),
  large: fromBench('large/main.ts'),
};
await buildFor('node', outDir, { build: { ssr: true, rolldownOptions: { input } } });
console.log(`Copy ${outDir} to the GPU host, and there run: node check-gpu.mjs && node large.mjs`);
