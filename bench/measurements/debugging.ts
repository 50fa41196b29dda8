// What gradwire/debug adds to a training step.

import * as debug from 'gradwire/debug';
import { engine } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { ROWS } from '../workloads/rows.js';
import type { Finding, Setting } from './measurement.js';
import { medianRatio } from './timing.js';

/** Each turns something on, and gives what turns it off. */
const ADDITIONS: Record<string, () => { dispose(): void }[]> = {
  "with the engine's metrics": () => [debug.watchEngine()],
  'with the three debugging devices registered and unused': () => [
    debug.opLogger(),
    debug.nanFinder(),
    debug.crossChecker(),
  ],
};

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
    findings.push({
      title: `Time of the eager MLP step ${name}, over without`,
      ...(await medianRatio(
        () => timeWith(turnOn()),
        () => timeWith([]),
        samples,
      )),
      atMost: 1.02,
    });
  }
  return findings;
}
