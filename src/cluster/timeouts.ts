import { invalid, show } from '../protocol/status.js';

/** A timer takes anything longer for no time at all. */
const LONGEST_MS = 2 ** 31 - 1;

export function timeoutOf(value: unknown): number {
  if (typeof value === 'number' && value > 0 && value <= LONGEST_MS) return Math.ceil(value);
  throw invalid(`timeout must be milliseconds above 0 and up to ${LONGEST_MS}, not ${show(value)}`);
}

export const sleep = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));
