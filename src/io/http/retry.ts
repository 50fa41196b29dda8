// Tries again after a failure that may pass.

import pRetry from 'p-retry';
import { GradwireError } from '../../protocol/status.js';
import { checkNotCancelled } from '../errors.js';

/** The waits are 0.1, 0.3, 0.9 and 2.7 seconds. */
const BACK_OFF = { retries: 4, minTimeout: 100, factor: 3 };

const LONGEST_WAIT_MS = 60_000;

/** No answer, a body that broke off, or a status such as 429 or 503. */
export class TransientError extends GradwireError {
  constructor(
    message: string,
    /** The HTTP status, if the server gave one. */
    readonly status?: number | 'timeout',
    /** What `Retry-After` asked for. */
    readonly waitMs = 0,
  ) {
    super('UNAVAILABLE', message);
  }
}

/** Looks through the errors that put a file's name before it. */
export const transientOf = (error: unknown): TransientError | undefined =>
  error instanceof TransientError
    ? error
    : error instanceof GradwireError
      ? transientOf(error.cause)
      : undefined;

function wait(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener('abort', end);
  });
}

/** What it throws in the end is no longer transient, so that retries inside retries do not multiply. */
export async function retrying<T>(signal: AbortSignal | undefined, attempt: () => Promise<T>): Promise<T> {
  async function shouldRetry({ error }: { error: Error }): Promise<boolean> {
    const transient = transientOf(error);
    if (!transient || transient.waitMs > LONGEST_WAIT_MS || signal?.aborted) return false;
    if (transient.waitMs > 0) await wait(transient.waitMs, signal);
    return true;
  }
  try {
    return await pRetry(attempt, { ...BACK_OFF, signal, shouldRetry });
  } catch (error) {
    checkNotCancelled(signal);
    if (error instanceof TransientError) throw new GradwireError(error.code, error.message);
    if (transientOf(error)) delete (error as Error).cause;
    throw error;
  }
}
