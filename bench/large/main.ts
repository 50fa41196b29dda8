// The benchmark of sizes that fill a real GPU. A peer that cannot run a row is reported; a disagreement fails the run.

import * as gw from 'gradwire';
import { parseArgs } from 'node:util';
import { format } from 'prettier';
import { measureCeilings } from '../../demo/benchmark/ceilings.js';
import { engine as jaxEngine } from '../engines/jax.js';
import '../suite/dawn.js';
import { rounded } from '../workloads/statistics.js';
import { gradwireTrial } from './gradwire.js';
import { jaxTrial } from './jax.js';
import { hasPyTorch, pyTorchResult } from './pytorch.js';
import { ENGINES, tableOf, type EngineName, type Outcome } from './report.js';
import { rowsOf, type Row } from './rows.js';
import { resultOf, type Result } from './trial.js';

/** A peer may add up the squares of millions of values in one float32. */
const TOLERANCE = 1e-3;

const { values: options } = parseArgs({
  options: {
    only: { type: 'string', default: '' },
    kernels: { type: 'string' },
    python: { type: 'string', default: 'python3' },
    small: { type: 'boolean', default: false },
  },
});
const allRows = Object.entries(rowsOf(options.small));
const rows = allRows.filter(([name]) => options.only.split(',').some((start) => name.startsWith(start)));
if (rows.length === 0) throw new Error(`--only takes these: ${allRows.map(([name]) => name).join(', ')}`);

const info = (await gw.init({
  device: 'webgpu',
  kernels: options.kernels as gw.DeviceOptions['kernels'],
})) as Extract<gw.EngineInfo, { device: 'webgpu' }>;
const { adapter } = await jaxEngine.start({ device: 'webgpu' });
if (adapter !== info.adapter) throw new Error(`jax-js runs on ${adapter}, not on ${info.adapter}`);
const { gigabytes } = await measureCeilings(!info.software);
const notes = new Set([
  `Adapter: ${adapter} (${info.software ? 'software' : 'hardware'}), with Gradwire's \`${info.kernels}\` kernels. It copies ${rounded(gigabytes)} GB/s.`,
]);

const runners: Record<EngineName, (row: Row) => Promise<Result>> = {
  Gradwire: (row) => resultOf(gradwireTrial(row), row),
  'jax-js': (row) => resultOf(jaxTrial(row), row),
  async PyTorch(row) {
    const result = pyTorchResult(options.python, row);
    notes.add(`${result.place}.`);
    return result;
  },
};
const engines = ENGINES.filter((engine) => engine !== 'PyTorch' || hasPyTorch(options.python));
if (!engines.includes('PyTorch')) notes.add(`${options.python} has no PyTorch. \`--python\` names another.`);

const agree = (a: Result, b: Result): boolean =>
  a.norms.every((norm, i) => Math.abs(norm / b.norms[i] - 1) <= TOLERANCE);

let isRight = true;
const outcomes: Outcome[] = [];
for (const [name, row] of rows) {
  const results: Outcome['results'] = {};
  for (const engine of engines) {
    console.error(`Running ${name} in ${engine}`);
    try {
      results[engine] = await runners[engine](row);
    } catch (error) {
      notes.add(`**Failed:** ${name} in ${engine}: ${String(error).split('\n')[0]}`);
    }
    const [ours, theirs] = [results.Gradwire, results[engine]];
    const differs = ours && theirs && !agree(ours, theirs);
    if (differs)
      notes.add(`**Wrong:** ${name} has the norms ${ours.norms}, and in ${engine} ${theirs.norms}`);
    if (!ours || differs) isRight = false;
  }
  outcomes.push({ row, results });
}
console.log(
  await format([...notes, tableOf(outcomes, 1e9 * gigabytes)].join('\n\n'), { parser: 'markdown' }),
);
await gw.shutdown();
// The peer's device would keep the process alive.
process.exit(Number(!isRight));
