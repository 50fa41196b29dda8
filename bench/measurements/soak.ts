// A long run of steps with changing shapes that frees nothing, as a careless app would.

import * as gw from 'gradwire';
import { watchEngine } from 'gradwire/debug';
import { RandomData } from '../workloads/data.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';

const [STEPS, SAMPLES] = [100_000, 40];
const [MOST_ROWS, MOST_COLUMNS] = [251, 127];
/** Each of these calls has a new shape, so it traces again. */
const STEPS_PER_JITTED_CALL = 50;

const MIB = 2 ** 20;
const CACHES = ['values', 'routines', 'pipelines', 'bindGroups'];

/** It counts as level if its second half is within this factor of its first. */
const LEVEL = 1.25;

interface Heaps {
  readonly page: number;
  readonly worker: number;
}

interface Measured {
  readonly breakdown: { bytes: number; types: string[]; attribution: { scope: string }[] }[];
}

async function heapsInChromium(): Promise<Heaps> {
  const { breakdown } = await (
    performance as unknown as { measureUserAgentSpecificMemory(): Promise<Measured> }
  ).measureUserAgentSpecificMemory();
  const bytesOf = (scope: string): number =>
    breakdown.find(
      ({ types, attribution }) => types.includes('JavaScript') && attribution[0]?.scope === scope,
    )!.bytes;
  return { page: bytesOf('Window'), worker: bytesOf('DedicatedWorkerGlobalScope') };
}

interface ThreadReport {
  readonly javascriptHeap: { usedMemory: number };
  readonly workers: ThreadReport[];
}

/** Only the inspector reaches a worker's collector. */
async function collectInNode(): Promise<void> {
  const session = new (process.getBuiltinModule('node:inspector/promises').Session)();
  const next = (event: string): Promise<{ params: { sessionId: string } }> =>
    new Promise((resolve) => session.once(event, resolve));
  session.connect();
  const attaching = next('NodeWorker.attachedToWorker');
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  const { sessionId } = (await attaching).params;
  const method = 'HeapProfiler.collectGarbage';
  await Promise.all([
    next('NodeWorker.receivedMessageFromWorker'),
    session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id: 1, method }) }),
    session.post(method),
  ]);
  session.disconnect();
}

async function heapsInNode(): Promise<Heaps> {
  await collectInNode();
  const { javascriptHeap, workers } = process.report.getReport() as ThreadReport;
  return { page: javascriptHeap.usedMemory, worker: workers[0].javascriptHeap.usedMemory };
}

/** The first measurement collects the forgotten tensors, and the second comes once the worker has let go of them. */
async function settledHeaps(): Promise<Heaps> {
  const measure = typeof window === 'undefined' ? heapsInNode : heapsInChromium;
  await measure();
  await new Promise((resolve) => setTimeout(resolve, 50));
  await gw.sync();
  return measure();
}

function stepper(): (step: number) => Promise<unknown> {
  const values = new RandomData().uniform([MOST_ROWS * MOST_COLUMNS]).data;
  const weights = gw.variable(gw.ones([MOST_COLUMNS]));
  const jitted = gw.jit((x: gw.Tensor) => x.tanh().sum());
  return (step) => {
    const [rows, columns] = [1 + (step % MOST_ROWS), 1 + (step % MOST_COLUMNS)];
    const x = gw.tensor(values.subarray(0, rows * columns), [rows, columns]);
    const tape = new gw.GradientTape();
    const loss = tape.record(() => x.slice(0, 1).mul(weights.slice(0, columns)).square().sum());
    weights.assignSub(tape.gradient(loss, [weights])[0]!.mul(1e-5));
    return (step % STEPS_PER_JITTED_CALL === 0 ? jitted(x).add(loss) : loss).item();
  };
}

function levelling(title: string, [early, late]: number[], show: (amount: number) => string): Finding {
  const detail = `${show(late)} / ${show(early)}`;
  return { title: `Soak: ${title}`, value: late / early, unit: 'x', detail, atMost: LEVEL };
}

export async function soak({ restart }: Setting): Promise<Finding[]> {
  // Chromium's measurement waits for every worker, and one that sleeps in the pool never answers.
  await restart({ threads: 1 });
  const [{ device }, metrics, takeStep] = [await gw.init(), watchEngine(), stepper()];
  const heaps: Heaps[] = [];
  const peaks = { deviceBytes: [0, 0], entries: [0, 0] };
  for (let step = 0; step < STEPS; step++) {
    await takeStep(step);
    const half = Math.floor((2 * step) / STEPS);
    const entries = CACHES.reduce((sum, cache) => sum + metrics.cacheEntries.value({ device, cache }), 0);
    peaks.entries[half] = Math.max(peaks.entries[half], entries);
    peaks.deviceBytes[half] = Math.max(peaks.deviceBytes[half], metrics.deviceBytes.value({ device }));
    if ((step + 1) % (STEPS / SAMPLES) === 0) heaps.push(await settledHeaps());
  }
  metrics.dispose();

  const mebibytes = (bytes: number): string => `${rounded(bytes / MIB)} MiB`;
  const floors = (thread: keyof Heaps): number[] =>
    [1, 3].map((quarter) => {
      const inQuarter = heaps.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4);
      return Math.min(...inQuarter.map((sample) => sample[thread]));
    });
  return [
    {
      title: `Soak of ${rounded(STEPS)} steps with no \`dispose\`: peak device memory`,
      value: (await gw.stats()).peakDeviceBytes / 1e6,
      unit: 'MB',
      atMost: 512,
    },
    levelling('peak device memory, second half over first', peaks.deviceBytes, mebibytes),
    levelling("peak entries in the worker's tables, second half over first", peaks.entries, rounded),
    levelling("the page's heap, last quarter over second", floors('page'), mebibytes),
    levelling("the worker's heap, last quarter over second", floors('worker'), mebibytes),
  ];
}
