// All that a GPU host should run, in one command: the conformance cases with each family of kernels, then the benchmark.

import * as gw from 'gradwire';
import { parseArgs } from 'node:util';
import cases from '../../test/conformance/cases.jsonl?raw';
import moreCases from '../../test/conformance/more-cases.jsonl?raw';
import { runAll } from '../../test/conformance/run-all.mjs';
import { runBenchmark } from '../harness/benchmark.js';
import { launchIn } from '../harness/node.js';

const FAMILIES = ['subgroup', 'workgroup', 'register'] as const;

const args = process.argv.slice(2);
const skipsCases = args.includes('--no-cases');
const forced = parseArgs({ options: { kernels: { type: 'string' } }, strict: false }).values.kernels;

async function checkConformance(): Promise<boolean> {
  let isRight = true;
  for (const kernels of FAMILIES.filter((family) => !skipsCases && family === (forced ?? family))) {
    await gw.init({ device: 'webgpu', kernels });
    const { checks, failures } = await runAll(gw, `${cases}\n${moreCases}`);
    console.log(
      [`With the ${kernels} kernels, ${failures.length} of ${checks} checks fail.`, ...failures].join('\n'),
    );
    isRight &&= failures.length === 0;
    await gw.shutdown();
  }
  return isRight;
}

const ofBenchmark = ['--node', '--device', 'webgpu', ...args.filter((arg) => arg !== '--no-cases')];
let isRight = true;
const code = await runBenchmark(ofBenchmark, '.', async (_, use) => {
  isRight = await checkConformance();
  await use(launchIn(import.meta.dirname));
});
process.exitCode = code || Number(!isRight);
