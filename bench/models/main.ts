// The benchmark of ONNX models against onnxruntime-web: `npm run bench:models`.

import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { format as formatted } from 'prettier';
import type { Setup } from '../engines/engine.js';
import { inChromium } from '../harness/chromium.js';
import { callerOf, withHost, type Launch } from '../harness/host.js';
import { figure, table } from '../harness/markdown.js';
import { withServedFolder } from '../harness/served-folder.js';
import { median, relativeDistance, sum } from '../workloads/statistics.js';
import { CASES } from './cases.js';
import { fileOf } from './files.js';
import type { Page, RunnerName } from './page.js';

const { values: options } = parseArgs({
  args: process.argv.slice(3),
  options: {
    only: { type: 'string', default: Object.keys(CASES).join() },
    device: { type: 'string', default: 'cpu,webgpu' },
    threads: { type: 'string' },
    samples: { type: 'string', default: '5' },
  },
});

const call = callerOf<Page>();
const ENGINES: RunnerName[] = ['Gradwire', 'onnxruntime-web'];
const TOLERANCE = 1e-3;

/** Each list has a time in milliseconds for each engine. */
interface Row {
  readonly title: string;
  readonly first: number[];
  readonly steady: number[];
  readonly isPeerRight: boolean;
}

/** The engines take turns, each in a browser of its own. */
async function compare(launch: Launch, url: string, model: string, setup: Setup): Promise<Row> {
  const [expected] = await withHost(launch, (host) =>
    call(host, 'start', 'onnxruntime-web', url, model, { device: 'cpu' }),
  );
  const hosts = await Promise.all(ENGINES.map(launch));
  try {
    const [starts, samples] = [[] as [number[], number][], ENGINES.map((): number[] => [])];
    for (const [i, name] of ENGINES.entries()) {
      // A new browser is still starting processes, and the other engine may still be compiling.
      await sleep(2000);
      starts.push(await call(hosts[i], 'start', name, url, model, setup));
    }
    const [isRight, isPeerRight] = starts.map(([found]) => relativeDistance(found, expected) <= TOLERANCE);
    if (!isRight) throw new Error(`On ${model}, Gradwire disagrees with onnxruntime-web's CPU`);
    for (let round = 0; round < Number(options.samples); round++)
      for (const [i, host] of hosts.entries()) samples[i].push(await call(host, 'sample'));
    return {
      title: CASES[model].title,
      first: starts.map(([, ms]) => ms),
      steady: samples.map(median),
      isPeerRight,
    };
  } finally {
    await Promise.all(hosts.map((host) => host.close()));
  }
}

async function reportOn(launch: Launch, device: Setup['device'], models: string[]): Promise<string> {
  const wanted = { device, threads: Number(options.threads) || undefined };
  const info = await withHost(launch, (host) => call(host, 'describe', wanted));
  const setup = { device, threads: info.device === 'cpu' ? info.threads : undefined };
  const rows: Row[] = [];
  for (const model of models)
    await withServedFolder(async (folder, origin) => {
      await copyFile(fileOf(model), join(folder, 'model.onnx'));
      rows.push(await compare(launch, `${origin}/model.onnx`, model, setup));
    });
  const columns = (['steady', 'first'] as const).flatMap((kind) => [
    ...ENGINES.map((name, i) => ({
      heading: kind === 'first' ? `${name}, first` : name,
      isFigure: true,
      cell: (row: Row) => figure(row[kind][i]),
    })),
    { heading: 'Ratio', isFigure: true, cell: (row: Row) => figure(row[kind][1] / row[kind][0], 'x') },
  ]);
  const mean = Math.exp(sum(rows.map(({ steady }) => Math.log(steady[1] / steady[0]))) / rows.length);
  const place =
    info.device === 'webgpu'
      ? `${info.adapter} (${info.software ? 'software' : 'hardware'})`
      : `the CPU, with ${setup.threads} threads`;
  return [
    `Milliseconds on ${place}. The geometric mean of the runs' ratios is ${figure(mean, 'x')}.`,
    table(rows, [{ heading: 'Model', cell: ({ title }) => title }, ...columns]),
    ...rows.flatMap(({ title, isPeerRight }) =>
      isPeerRight ? [] : `${title}: onnxruntime-web's answer is not the one that it gives on the CPU.`,
    ),
  ].join('\n\n');
}

const models = options.only.split(',');
if (!models.every((model) => model in CASES))
  throw new Error(`--only takes these: ${Object.keys(CASES).join(', ')}`);
await inChromium(async (launch) => {
  for (const device of options.device.split(',') as Setup['device'][])
    console.log(await formatted(await reportOn(launch, device, models), { parser: 'markdown' }));
}, 'models');
