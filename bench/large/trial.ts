// Times a row whose inputs are on the device. Only a norm of each output is read, since a whole one would take longer than the work.

import { median } from '../workloads/statistics.js';
import { takeTurn } from '../workloads/turn.js';
import type { Row } from './rows.js';

export interface Trial {
  /** Does the work `repeats` times, and waits until the device has finished. */
  step(): Promise<void>;
  /** Does it once, and gives the Euclidean norm of each output. */
  norms(): Promise<number[]>;
  dispose(): void;
}

export interface Result {
  readonly milliseconds: number;
  /** Those of the second run, whose loss depends on the first one's gradients. */
  readonly norms: number[];
}

export const SAMPLING_MS = 1000;

export async function resultOf(trial: Trial, { repeats }: Row): Promise<Result> {
  try {
    await trial.norms();
    const norms = await trial.norms();
    await trial.step();
    return { milliseconds: median(await takeTurn(trial.step, SAMPLING_MS)) / repeats, norms };
  } finally {
    trial.dispose();
  }
}
