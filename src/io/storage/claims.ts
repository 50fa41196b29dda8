// A claim is an id in the name of an unfinished file, by which others can tell whether its writer still runs.

import type { Place } from './place.js';

/** How the writers of a platform see each other. */
export interface Writers {
  /** Letters and digits that say in a claim who made it. */
  name(): string;
  /** Runs the work so that others can see that it runs. */
  run<T>(claim: string, work: () => Promise<T>): Promise<T>;
  /** Gives `undefined` where it cannot be told, as for another machine. */
  isRunning(claim: string, file: Place): Promise<boolean | undefined>;
}

/** A browser releases a lock when its tab closes or crashes. */
const tabs: Writers = {
  name: () => 'tab',
  async run(claim, work) {
    let isLocked = false;
    try {
      return await navigator.locks.request(claim, () => ((isLocked = true), work()));
    } catch (error) {
      if (isLocked) throw error;
      // A page on plain http has no locks, and a sandboxed frame is refused them.
      return work();
    }
  },
  async isRunning(claim, { backend }) {
    if (!navigator.locks || !backend.isInBrowser) return undefined;
    return (await navigator.locks.query()).held?.some(({ name }) => name === claim);
  },
};

/** Node's entry replaces it. */
export const writers = { current: tabs };

/** Its parts are the time, the writer's name, `SESSION`, and a count. */
export const CLAIM = /gw-\d+-[a-z\d]+-[a-z\d]+-\d+/;

/** Tells this copy of the library from others in the same process or browser. */
const SESSION = Math.floor(Math.random() * 2 ** 52).toString(36);

const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const running = new Set<string>();
let count = 0;

export function partsOf(claim: string): { time: number; writer: string; session: string } {
  const [, time, writer, session] = claim.split('-');
  return { time: Number(time), writer, session };
}

export const partialName = (claim: string): string => `.${claim}.partial`;

export async function withClaim<T>(work: (claim: string) => Promise<T>): Promise<T> {
  const claim = `gw-${Date.now()}-${writers.current.name()}-${SESSION}-${count++}`;
  running.add(claim);
  try {
    return await writers.current.run(claim, () => work(claim));
  } finally {
    running.delete(claim);
  }
}

/** A claim that lasts until `release` is called, for work that does not fit in one callback. */
export const openClaim = (): Promise<{ claim: string; release: () => void }> =>
  new Promise((resolve, reject) => {
    withClaim((claim) => new Promise<void>((release) => resolve({ claim, release }))).catch(reject);
  });

/** Whether nothing has been written to the file for an hour, on a storage that records times. */
export async function isIdle({ backend, path }: Place): Promise<boolean | undefined> {
  return backend.modifiedAt && Date.now() - (await backend.modifiedAt(path)) > HOUR_MS;
}

/** Whether the file's writer has ended. Where that cannot be told, the file's age decides. */
export async function isAbandoned(claim: string, file: Place): Promise<boolean> {
  const { time, session } = partsOf(claim);
  const isRunning = session === SESSION ? running.has(claim) : await writers.current.isRunning(claim, file);
  if (isRunning !== undefined) return !isRunning;
  return (await isIdle(file)) ?? Date.now() - time > DAY_MS;
}
