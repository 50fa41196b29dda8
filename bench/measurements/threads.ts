// What a second thread gains on the CPU device.

import { engine } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { ROWS } from '../workloads/rows.js';
import { median, rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';
import { medianTimes } from './timing.js';

/** One engine runs at a time, so the two counts take turns by restarting it. */
const ROUNDS = 3;

export async function twoThreads({ samples, restart }: Setting): Promise<Finding[]> {
  const inputs = ROWS['matmul-1024'].inputs(new RandomData());
  const counts = [1, 2].map((threads) => ({ threads, times: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { threads, times } of counts) {
      const started = await restart({ threads });
      if (started.threads !== threads)
        throw new Error(`Gradwire took ${started.threads} of ${threads} threads`);
      times.push(
        ...(await medianTimes([engine.workloads['matmul-1024'](inputs)], Math.ceil(samples / ROUNDS))),
      );
    }
  }
  const [one, two] = counts.map(({ times }) => median(times));
  const title = `Speed of two threads over one: ${ROWS['matmul-1024'].title}`;
  return [
    { title, value: one / two, unit: 'x', detail: `${rounded(one)} ms / ${rounded(two)} ms`, atLeast: 1.6 },
  ];
}
