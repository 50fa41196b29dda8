import { median } from '../workloads/statistics.js';
import { takeTurn, TURN_MS } from '../workloads/turn.js';
import type { Finding } from './measurement.js';

const WARM_UP_ROUNDS = 2;

/** The median milliseconds of each trial. They take turns, so that a busy moment slows them alike. */
export async function medianTimes(
  trials: { step(): Promise<unknown> }[],
  samples: number,
): Promise<number[]> {
  const turns = trials.map((): number[][] => []);
  for (let round = 0; round < WARM_UP_ROUNDS + samples; round++) {
    for (const [i, trial] of trials.entries()) turns[i].push(await takeTurn(trial.step));
  }
  return turns.map((each) => median(each.slice(WARM_UP_ROUNDS).flat()));
}

/** A difference of a hundredth shows only between neighbours, so this is the median ratio of pairs of timings. */
export async function medianRatio(
  time: () => Promise<number>,
  timeBaseline: () => Promise<number>,
  samples: number,
): Promise<Pick<Finding, 'value' | 'unit' | 'detail'>> {
  for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const each of [time, timeBaseline]) await each();
  const ratios: number[] = [];
  for (const end = performance.now() + 8 * samples * TURN_MS; performance.now() < end;) {
    const times = [await timeBaseline(), await time(), await time(), await timeBaseline()];
    ratios.push(times[1] / times[0], times[2] / times[3]);
  }
  return { value: median(ratios), unit: 'x', detail: `${ratios.length} pairs` };
}
