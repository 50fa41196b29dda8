import type { Trial } from '../engines/engine.js';
import { median } from '../workloads/statistics.js';
import { takeTurn } from '../workloads/turn.js';

const WARM_UP_ROUNDS = 2;

/** The median milliseconds of each trial. They take turns, so that a busy moment slows them alike. */
export async function medianTimes(trials: Trial[], samples: number): Promise<number[]> {
  const turns = trials.map((): number[][] => []);
  for (let round = 0; round < WARM_UP_ROUNDS + samples; round++) {
    for (const [i, trial] of trials.entries()) turns[i].push(await takeTurn(trial.step));
  }
  return turns.map((each) => median(each.slice(WARM_UP_ROUNDS).flat()));
}
