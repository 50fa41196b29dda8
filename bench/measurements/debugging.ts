// What gradwire/debug adds to a training step.

import * as debug from 'gradwire/debug';
import { engine } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { ROWS } from '../workloads/rows.js';
import { median } from '../workloads/statistics.js';
import { TURN_MS } from '../workloads/turn.js';
import type { Finding, Setting } from './measurement.js';

/** Each turns something on, and gives what turns it off. */
const ADDITIONS: Record<string, () => { dispose(): void }[]> = {
  "with the engine's metrics": () => [debug.watchEngine()],
  'with the three debugging devices registered and unused': () => [
    debug.opLogger(),
    debug.nanFinder(),
    debug.crossChecker(),
  ],
};

/** A difference of a hundredth shows only between neighbours, so the figure is the median ratio of pairs of steps. */
export async function debuggingCost({ samples }: Setting): Promise<Finding[]> {
  const trial = engine.workloads.mlp(ROWS.mlp.inputs(new RandomData()));
  const timeWith = async (additions: { dispose(): void }[]): Promise<number> => {
    // The first step after turning something on also pays for that, which an app does once.
    await trial.step();
    const start = performance.now();
    await trial.step();
    const time = performance.now() - start;
    for (const addition of additions) addition.dispose();
    return time;
  };
  const findings: Finding[] = [];
  for (const [name, turnOn] of Object.entries(ADDITIONS)) {
    const ratios: number[] = [];
    for (const end = performance.now() + 8 * samples * TURN_MS; performance.now() < end;) {
      const times = [
        await timeWith([]),
        await timeWith(turnOn()),
        await timeWith(turnOn()),
        await timeWith([]),
      ];
      ratios.push(times[1] / times[0], times[2] / times[3]);
    }
    const title = `Time of the eager MLP step ${name}, over without`;
    findings.push({
      title,
      value: median(ratios),
      unit: 'x',
      detail: `${ratios.length} pairs`,
      atMost: 1.02,
    });
  }
  return findings;
}
