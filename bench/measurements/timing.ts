import type { Trial } from '../engines/engine.js';
import { median } from '../workloads/statistics.js';

const WARM_UP_ROUNDS = 2;

/** The median milliseconds of each trial. They take turns, so that a busy moment slows them alike. */
export async function medianTimes(trials: Trial[], samples: number): Promise<number[]> {
  const times = trials.map((): number[] => []);
  for (let round = 0; round < WARM_UP_ROUNDS + samples; round++) {
    for (const [i, trial] of trials.entries()) {
      const start = performance.now();
      await trial.step();
      times[i].push(performance.now() - start);
    }
  }
  return times.map((each) => median(each.slice(WARM_UP_ROUNDS)));
}
