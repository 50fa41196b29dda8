// A visitor's requests take turns, because an op after `shutdown` would start the default device.

let earlierWork: Promise<unknown> = Promise.resolve();
let latest = new AbortController();

/** Runs `work` once all earlier work has ended. Its signal is aborted when a later request waits. */
export function inTurn<T>(work: (superseded: AbortSignal) => Promise<T>): Promise<T> {
  latest.abort();
  const { signal } = (latest = new AbortController());
  const result = earlierWork.then(() => work(signal));
  earlierWork = result.catch(() => {});
  return result;
}

/** Asks the work that is under way to end. */
export const interrupt = (): void => latest.abort();

/** Whether the work that has this signal is the last that was asked for, even if it was interrupted. */
export const isLatest = (signal: AbortSignal): boolean => signal === latest.signal;
