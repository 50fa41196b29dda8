// What Gradwire costs the page's own thread.

import * as gw from 'gradwire';
import { engine, upload } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { CHAIN_LENGTH, ROWS } from '../workloads/rows.js';
import { median } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';

/** Enough for the JavaScript engine to have optimised the path of an op. */
const WARM_UP_ROUNDS = 20;
const TRAINING_STEPS = 30;
const TICK_MS = 4;

function addRepeatedly(x: gw.Tensor, addend: gw.Tensor | number): gw.Tensor {
  let y = x;
  for (let i = 0; i < CHAIN_LENGTH; i++) y = y.add(addend);
  return y;
}

function addUnderTape(x: gw.Tensor, addend: gw.Tensor): gw.Tensor {
  const tape = new gw.GradientTape();
  tape.watch(x);
  const y = tape.record(() => addRepeatedly(x, addend));
  tape.dispose();
  return y;
}

async function microsecondsPerOp(ops: () => gw.Tensor): Promise<number> {
  const start = performance.now();
  const result = gw.tidy(ops);
  // The first op queued the flush, so the batch has been posted when this resumes.
  await Promise.resolve();
  const elapsed = performance.now() - start;
  await result.data();
  result.dispose();
  await gw.sync();
  return (1000 * elapsed) / CHAIN_LENGTH;
}

export async function opCost({ samples }: Setting): Promise<Finding[]> {
  const [x, addend] = ROWS.fusing.inputs(new RandomData()).map(upload);
  const forms = Object.entries({
    'tensor + tensor': (): gw.Tensor => addRepeatedly(x, addend),
    'tensor + number': (): gw.Tensor => addRepeatedly(x, 0.5),
    'tensor + tensor under a tape': (): gw.Tensor => addUnderTape(x, addend),
  }).map(([name, ops]) => ({ name, ops, costs: [] as number[] }));
  for (let round = 0; round < WARM_UP_ROUNDS + samples; round++) {
    for (const { ops, costs } of forms) costs.push(await microsecondsPerOp(ops));
  }
  return forms.map(({ name, costs }) => ({
    title: `Page time for each op: ${name}`,
    value: median(costs.slice(WARM_UP_ROUNDS)),
    unit: 'µs',
    atMost: 5,
  }));
}

/** No task outlasts the gap between two ticks. The Long Tasks API sees nothing under 50 ms, and Node lacks it. */
export async function longestTaskDuring(work: () => Promise<void>): Promise<number> {
  let [lastTick, longest] = [performance.now(), 0];
  const tick = (): void => {
    const now = performance.now();
    [lastTick, longest] = [now, Math.max(longest, now - lastTick)];
  };
  const timer = setInterval(tick, TICK_MS);
  try {
    await work();
    tick();
  } finally {
    clearInterval(timer);
  }
  return longest;
}

export async function longestTask(): Promise<Finding[]> {
  const trial = engine.workloads.cnn(ROWS.cnn.inputs(new RandomData()));
  const longest = await longestTaskDuring(async () => {
    for (let step = 0; step < TRAINING_STEPS; step++) await trial.step();
  });
  const title = `Longest page task in the CNN's first ${TRAINING_STEPS} steps`;
  return [{ title, value: longest, unit: 'ms', detail: `longest gap of a ${TICK_MS} ms timer`, atMost: 50 }];
}
