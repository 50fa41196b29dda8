// How time and memory grow with ten times the work.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import type { Workload } from '../engines/engine.js';
import { computing, engine, upload } from '../engines/gradwire.js';
import { RandomData, type HostArray } from '../workloads/data.js';
import { CLASSES, ROWS } from '../workloads/rows.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';
import { kibibytes, peakOf } from './memory.js';
import { medianTimes } from './timing.js';

const MOST_GROWTH = 12;

type Scaled = (scale: number, random: RandomData) => [Workload, HostArray[]];

const training =
  (row: 'jit-mlp' | 'jit-cnn', batch: number): Scaled =>
  (scale, random) => {
    const [{ shape }, , ...weights] = ROWS[row].inputs(random);
    const examples = random.uniform(shape.with(0, scale * batch), 0, 1);
    return [engine.workloads[row], [examples, random.labels(scale * batch, CLASSES), ...weights]];
  };

/** Each row of the input is a variable. */
const adamStep: Workload = ([rows]) => {
  const variables = gw.tidy(() =>
    upload(rows)
      .unstack()
      .map((row) => row.variable()),
  );
  const optimizer = adam();
  const step = gw.jit(() => optimizer.minimize(() => gw.stack(variables).square().sum(), variables));
  return { step: async () => [await gw.read(step)], dispose: () => gw.dispose([step, optimizer, variables]) };
};

const WORK: Record<string, Scaled> = {
  "the MLP's batch": training('jit-mlp', 64),
  "the CNN's batch": training('jit-cnn', 8),
  "softmax's rows": (scale, random) => [
    computing((x) => x.softmax().max()),
    [random.uniform([256 * scale, 1024])],
  ],
  'the rows of `unstack`': (scale, random) => [
    computing((x) => x.unstack().at(-1)!),
    [random.uniform([3000 * scale, 4])],
  ],
  'the variables of a jitted Adam step': (scale, random) => [adamStep, [random.uniform([200 * scale, 4])]],
  'a chain of eager matmuls': (scale, random) => [
    computing((x, rotation) =>
      Array.from({ length: 300 * scale }).reduce<gw.Tensor>((y) => y.matMul(rotation), x),
    ),
    ROWS.unfusing.inputs(random),
  ],
};

export async function scaling(setting: Setting): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, scaled] of Object.entries(WORK)) {
    const sizes = [1, 10].map((scale) => scaled(scale, new RandomData()));
    const peaks: number[] = [];
    for (const [workload, inputs] of sizes) peaks.push((await peakOf(workload, inputs, setting)).bytes);
    const trials = sizes.map(([workload, inputs]) => workload(inputs));
    const times = await medianTimes(trials, Math.ceil(setting.samples / 2));
    const growth = (of: string, [small, large]: number[], show: (amount: number) => string): Finding => ({
      title: `Ten times ${name}: ${of}`,
      value: large / small,
      unit: 'x',
      detail: `${show(large)} / ${show(small)}`,
      atMost: MOST_GROWTH,
    });
    findings.push(
      growth('time', times, (ms) => `${rounded(ms)} ms`),
      growth('peak memory', peaks, kibibytes),
    );
  }
  return findings;
}
