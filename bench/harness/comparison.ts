// Times one row on each engine. The engines take turns, so that a busy moment slows them alike.

import type { Placement, Setup } from '../engines/engine.js';
import type { Turn } from '../suite/suite.js';
import { ENGINE_TITLES, ROWS, takesPart, type EngineName, type RowName } from '../workloads/rows.js';
import { median, sum } from '../workloads/statistics.js';
import { TURN_MS } from '../workloads/turn.js';
import { checkAgreement } from './agreement.js';
import { call, withHost, type Host, type Launch } from './host.js';
import { untilIdle } from './idle.js';
import type { Options } from './options.js';

const FEWEST_TURNS = 3;
const SAMPLING_BUDGET_MS = 8000;
const WARM_UP_MS = 1000;

export interface Bench {
  readonly options: Options;
  readonly host: Host;
  readonly launch: Launch;
  readonly setup: Setup;
  /** The adapter that every engine must be on, if the device is WebGPU. */
  readonly adapter?: string;
}

export interface Timing extends Placement {
  readonly median: number;
  readonly milliseconds: number[];
  readonly dispatches?: number;
  /** It was faster on the caller's thread than in its pool, and was timed there. */
  readonly isBlocking?: boolean;
  /** The host's processor time over the time that passed: a check on the engine's own count of threads. */
  readonly busyCores: number;
}

export interface Comparison {
  readonly row: RowName;
  readonly timings: Partial<Record<EngineName, Timing>>;
  readonly withoutKernel: EngineName[];
  /** The largest relative distance between two engines' outputs. */
  readonly distance?: number;
}

type MeteredTurn = Turn & { readonly processorTime: number };

interface Contender {
  readonly name: EngineName;
  readonly placement: Placement;
  readonly isBlocking?: boolean;
  readonly results: Float32Array[];
  readonly turns: MeteredTurn[];
  /** How many turns it is still to take. */
  readonly count: number;
  take(): Promise<MeteredTurn | undefined>;
}

async function prepare(bench: Bench, host: Host, name: EngineName, row: RowName): Promise<Placement> {
  const placement = await call(host, 'prepare', name, row, bench.setup);
  if (placement.adapter === bench.adapter) return placement;
  throw new Error(`it runs on ${placement.adapter}, not on ${bench.adapter}`);
}

async function meteredTurn(
  bench: Bench,
  host: Host,
  name: EngineName,
  duration: number,
): Promise<MeteredTurn | undefined> {
  if (bench.setup.device === 'cpu') await untilIdle(host);
  const before = await host.processorTime();
  const turn = await call(host, 'turn', name, duration);
  return turn && { ...turn, processorTime: (await host.processorTime()) - before };
}

/** Gives nothing if the engine has no kernel for the row. */
type Enter = (bench: Bench, name: EngineName, row: RowName) => Promise<Contender | undefined>;

const warmContender: Enter = async (bench, name, row) => {
  const { host, options } = bench;
  const placement = await prepare(bench, host, name, row);
  if (!(await call(host, 'turn', name, 0))) return undefined;
  // The second step is the one checked, since it takes the cached path that is timed.
  const [second] = (await call(host, 'turn', name, 0))!.milliseconds;
  const results = await call(host, 'results', name);
  const isBlocking = second < WARM_UP_MS && (await call(host, 'warmUp', name, WARM_UP_MS));
  const count = Math.min(options.samples, Math.max(FEWEST_TURNS, Math.floor(SAMPLING_BUDGET_MS / second)));
  return {
    name,
    placement,
    isBlocking,
    results,
    turns: [],
    count,
    take: () => meteredTurn(bench, host, name, TURN_MS),
  };
};

/** A browser keeps compiled code across its pages, so only a new process starts cold. */
const coldContender: Enter = async (bench, name, row) => {
  let placement: Placement = {};
  let results: Float32Array[] = [];
  const take: Contender['take'] = () =>
    withHost(bench.launch, async (host) => {
      await untilIdle(host);
      const [placed, turn] = await call(host, 'firstStep', name, row, bench.setup);
      placement = placed;
      results = await call(host, 'results', name);
      return turn && { ...turn, processorTime: NaN };
    });
  const first = await take();
  const count = Math.min(bench.options.samples, FEWEST_TURNS) - 1;
  return first && { name, placement, results, turns: [first], count, take };
};

function timingOf({ placement, isBlocking, turns }: Contender): Timing {
  const milliseconds = turns.flatMap((turn) => turn.milliseconds);
  const busyCores = sum(turns.map((turn) => turn.processorTime)) / sum(milliseconds);
  const { dispatches } = turns.at(-1)!;
  return { ...placement, isBlocking, median: median(milliseconds), dispatches, busyCores, milliseconds };
}

export async function compare(bench: Bench, row: RowName): Promise<Comparison> {
  const enter = ROWS[row].isCold ? coldContender : warmContender;
  const contenders: Contender[] = [];
  const withoutKernel: EngineName[] = [];
  // The build of onnxruntime-web for Node has no WebGPU.
  const isAbsent = (name: EngineName): boolean =>
    name === 'onnx' && bench.options.node && bench.adapter !== undefined;
  for (const name of bench.options.engines.filter((each) => takesPart(each, row) && !isAbsent(each))) {
    const contender = await enter(bench, name, row).catch((cause: Error) => {
      throw new Error(`${ENGINE_TITLES[name]}: ${cause.message}`, { cause });
    });
    if (contender) contenders.push(contender);
    else withoutKernel.push(name);
  }
  const distance = checkAgreement(ROWS[row], new Map(contenders.map(({ name, results }) => [name, results])));

  // An engine with few turns has them spread evenly among the others'.
  const order = contenders.flatMap((contender) =>
    Array.from({ length: contender.count }, (_, i) => ({ contender, at: (i + 0.5) / contender.count })),
  );
  for (const { contender } of order.sort((a, b) => a.at - b.at))
    contender.turns.push((await contender.take())!);
  const timings = Object.fromEntries(contenders.map((contender) => [contender.name, timingOf(contender)]));
  return { row, timings, withoutKernel, distance };
}
