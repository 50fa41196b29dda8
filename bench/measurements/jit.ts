// What jit saves over Gradwire's own eager code, and what tracing costs.

import * as gw from 'gradwire';
import type { Trial } from '../engines/engine.js';
import { cnn, engine, mlp, trainingStep, upload, type Model } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { ROWS, type RowName } from '../workloads/rows.js';
import { median, rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';
import { kibibytes } from './memory.js';
import { medianTimes } from './timing.js';

const STEPS = [
  ['MLP', mlp, 'jit-mlp', 'mlp'],
  ['CNN', cnn, 'jit-cnn', 'cnn'],
] as const;

const WARM_UP_STEPS = 50;
const GRAPH_SIZES = [1000, 10_000];

const trialOf = (row: RowName): Trial => engine.workloads[row](ROWS[row].inputs(new RandomData()));

export async function jitPageCost({ samples }: Setting): Promise<Finding[]> {
  const { step, batch } = trainingStep(mlp, ROWS.mlp.inputs(new RandomData()));
  const jitted = gw.jit(step);
  const [times, messages]: number[][] = [[], []];
  for (let round = 0; round < WARM_UP_STEPS + samples; round++) {
    const before = await gw.stats();
    const start = performance.now();
    const loss = jitted(...batch);
    const reading = loss.item();
    times.push(performance.now() - start);
    await reading;
    messages.push((await gw.stats()).messages - before.messages);
    loss.dispose();
  }
  const title = 'A jitted MLP step and the read of its loss';
  return [
    { title: `${title}: page time`, value: median(times.slice(WARM_UP_STEPS)), unit: 'ms', atMost: 0.2 },
    { title: `${title}: messages`, value: Math.max(...messages), unit: '', atMost: 1 },
  ];
}

export async function jitTime({ samples }: Setting): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, , ...rows] of STEPS) {
    const [jitted, eager] = await medianTimes(rows.map(trialOf), samples);
    const detail = `${rounded(jitted)} ms / ${rounded(eager)} ms`;
    findings.push({
      title: `Time of the ${name} step: jitted over eager`,
      value: jitted / eager,
      unit: 'x',
      detail,
      atMost: 1,
    });
  }
  return findings;
}

export async function jitMemory({ restart }: Setting): Promise<Finding[]> {
  const peakOf = async (row: RowName, model: Model, isJitted: boolean): Promise<number> => {
    await restart();
    const { step, batch } = trainingStep(model, ROWS[row].inputs(new RandomData()));
    const jitted = gw.jit(step);
    // Tracing gives the optimizer a scalar variable for its rate. Both engines hold it, so that only the steps differ.
    await jitted.compile(batch);
    for (let i = 0; i < 3; i++) {
      const loss = (isJitted ? jitted : step)(...batch);
      await loss.data();
      loss.dispose();
    }
    return (await gw.stats()).peakDeviceBytes;
  };
  const findings: Finding[] = [];
  for (const [name, model, , row] of STEPS) {
    const [jitted, eager] = [await peakOf(row, model, true), await peakOf(row, model, false)];
    const detail = `${kibibytes(jitted)} / ${kibibytes(eager)}`;
    findings.push({
      title: `Peak memory of the ${name} step: jitted over eager`,
      value: jitted / eager,
      unit: 'x',
      detail,
      atMost: 1,
    });
  }
  return findings;
}

/** Five nodes, the constant included. Some repeat, and some do nothing. */
const link = (y: gw.Tensor, x: gw.Tensor): gw.Tensor => y.add(x.sin()).mul(1).tanh();

export async function tracingTime({ samples }: Setting): Promise<Finding[]> {
  const x = upload(new RandomData().uniform([16]));
  const times = GRAPH_SIZES.map((): number[] => []);
  for (let round = 0; round < 2 + samples; round++) {
    for (const [i, nodes] of GRAPH_SIZES.entries()) {
      const jitted = gw.jit((start: gw.Tensor) =>
        Array.from({ length: nodes / 5 }).reduce<gw.Tensor>((y) => link(y, start), start),
      );
      const start = performance.now();
      const y = jitted(x);
      times[i].push(performance.now() - start);
      await y.data();
      y.dispose();
      jitted.dispose();
    }
  }
  const [small, large] = times.map((each) => median(each.slice(2)));
  const title = 'Time to trace and optimize 10,000 nodes over 1,000';
  return [
    {
      title,
      value: large / small,
      unit: 'x',
      detail: `${rounded(large)} ms / ${rounded(small)} ms`,
      atMost: 12,
    },
  ];
}
