// What memory-bound work costs on float16, over the same on float32.

import * as gw from 'gradwire';
import { RandomData } from '../workloads/data.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding, Measurement } from './measurement.js';
import { medianTimes } from './timing.js';

const SHAPE = [4096, 4096];

const WORK: Record<string, (a: gw.Tensor, b: gw.Tensor) => gw.Tensor> = {
  'a + b': (a, b) => a.add(b),
  sum: (a) => a.sum(),
  softmax: (a) => a.softmax(),
  'one row by a matrix': (a, b) => a.slice(0, 1).matMul(b),
};

const DTYPES = ['float16', 'float32'] as const;

const operandsOf = (dtype: gw.DType, random = new RandomData()): gw.Tensor[] =>
  [0, 1].map(() => gw.tensor(random.uniform(SHAPE).data, SHAPE, dtype));

/** A read would time the page's converting of the halves. `sync` computes every value that is still held. */
async function compute(work: (typeof WORK)[string], [a, b]: gw.Tensor[]): Promise<void> {
  const result = gw.tidy(() => work(a, b));
  await gw.sync();
  result.dispose();
}

export const halves: Measurement = async ({ samples, restart }) => {
  const peaks: number[] = [];
  for (const dtype of DTYPES) {
    await restart();
    await compute(WORK['a + b'], operandsOf(dtype));
    peaks.push((await gw.stats()).peakDeviceBytes);
  }
  const findings: Finding[] = [
    {
      title: 'peak memory of a + b, float16 over float32',
      value: peaks[0] / peaks[1],
      unit: 'x',
      atMost: 0.5,
    },
  ];
  await restart();
  const operands = DTYPES.map((dtype) => operandsOf(dtype));
  for (const [name, work] of Object.entries(WORK)) {
    const trials = operands.map((each) => ({ step: () => compute(work, each) }));
    const [half, single] = await medianTimes(trials, samples);
    const detail = `${rounded(half)} ms / ${rounded(single)} ms`;
    findings.push({
      title: `${name} [${SHAPE.join(', ')}], float16 over float32`,
      value: half / single,
      unit: 'x',
      detail,
      atMost: 1,
    });
  }
  return findings;
};
