// Times one row on each engine. The engines take turns, so that a busy moment slows them alike.

import type { Sample } from '../suite/suite.js';
import { ENGINE_TITLES, ROWS, type EngineName, type RowName } from '../workloads/rows.js';
import { median } from '../workloads/statistics.js';
import { checkAgreement } from './agreement.js';
import { call, withHost, type Host, type Launch } from './host.js';
import type { Options } from './options.js';

const FEWEST_SAMPLES = 3;
const SAMPLING_BUDGET_MS = 8000;
const WARM_UP_BUDGET_MS = 1000;
const MOST_WARM_UPS = 20;

export interface Bench {
  readonly options: Options;
  readonly host: Host;
  readonly launch: Launch;
  /** The adapter that every engine must be on. */
  readonly adapter: string;
}

export interface Timing {
  readonly median: number;
  readonly milliseconds: number[];
  readonly dispatches?: number;
}

export interface Comparison {
  readonly row: RowName;
  readonly timings: Partial<Record<EngineName, Timing>>;
  /** The largest relative distance between two engines' outputs. */
  readonly distance?: number;
}

interface Contender {
  readonly name: EngineName;
  readonly results: Float32Array[];
  readonly samples: Sample[];
  /** How many samples it is still to take. */
  readonly count: number;
  sample(): Promise<Sample>;
}

async function prepare(
  { options, adapter }: Bench,
  host: Host,
  name: EngineName,
  row: RowName,
): Promise<void> {
  const own = await call(host, 'prepare', name, row, options.device);
  if (own !== adapter) throw new Error(`${ENGINE_TITLES[name]} runs on ${own}, not on ${adapter}`);
}

async function warmContender(bench: Bench, name: EngineName, row: RowName): Promise<Contender> {
  const { host, options } = bench;
  const sample = (): Promise<Sample> => call(host, 'sample', name);
  await prepare(bench, host, name, row);
  await sample();
  // The second step is the one checked, since it takes the cached path that is timed.
  const { milliseconds } = await sample();
  const results = await call(host, 'results', name);
  const warmUps = Math.min(MOST_WARM_UPS, Math.floor(WARM_UP_BUDGET_MS / milliseconds));
  for (let i = 0; i < warmUps; i++) await sample();
  const affordable = Math.max(FEWEST_SAMPLES, Math.floor(SAMPLING_BUDGET_MS / milliseconds));
  return { name, results, samples: [], count: Math.min(options.samples, affordable), sample };
}

/** A browser keeps compiled shaders across its pages, so only a new process starts cold. */
async function coldContender(bench: Bench, name: EngineName, row: RowName): Promise<Contender> {
  let results: Float32Array[] = [];
  const sample = (): Promise<Sample> =>
    withHost(bench.launch, async (host) => {
      await prepare(bench, host, name, row);
      const first = await call(host, 'sample', name);
      results = await call(host, 'results', name);
      return first;
    });
  const samples = [await sample()];
  return { name, results, samples, count: Math.min(bench.options.samples, FEWEST_SAMPLES) - 1, sample };
}

function timingOf(samples: Sample[]): Timing {
  const milliseconds = samples.map((sample) => sample.milliseconds);
  return { median: median(milliseconds), milliseconds, dispatches: samples.at(-1)!.dispatches };
}

export async function compare(bench: Bench, row: RowName): Promise<Comparison> {
  const enter = ROWS[row].isCold ? coldContender : warmContender;
  const contenders: Contender[] = [];
  for (const name of bench.options.engines) {
    const contender = await enter(bench, name, row).catch((cause: Error) => {
      throw new Error(`${ENGINE_TITLES[name]}: ${cause.message}`, { cause });
    });
    contenders.push(contender);
  }
  const distance = checkAgreement(ROWS[row], new Map(contenders.map(({ name, results }) => [name, results])));

  // An engine with few samples has them spread evenly among the others'.
  const turns = contenders.flatMap((contender) =>
    Array.from({ length: contender.count }, (_, i) => ({ contender, at: (i + 0.5) / contender.count })),
  );
  for (const { contender } of turns.sort((a, b) => a.at - b.at))
    contender.samples.push(await contender.sample());
  const timings = Object.fromEntries(contenders.map(({ name, samples }) => [name, timingOf(samples)]));
  return { row, timings, distance };
}
