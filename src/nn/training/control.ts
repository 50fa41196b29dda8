// Pausing and aborting a run.

import { underSignal } from '../../core/cancellation.js';
import { checkSignal } from '../../protocol/arguments.js';
import { GradwireError, messageOf } from '../../protocol/status.js';

export class Control {
  #paused?: { readonly ended: Promise<void>; readonly end: () => void };
  readonly #signal: AbortSignal | undefined;

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
    if (signal) checkSignal(signal);
  }

  /** An abort cancels the ops of `work` that have not yet run. */
  cancellably<T>(work: () => T): T {
    return underSignal(this.#signal, work);
  }

  get isPaused(): boolean {
    return this.#paused !== undefined;
  }

  pause(): void {
    let end!: () => void;
    const ended = new Promise<void>((resolve) => (end = resolve));
    this.#paused ??= { ended, end };
  }

  resume(): void {
    this.#paused?.end();
    this.#paused = undefined;
  }

  async whilePaused(): Promise<void> {
    while (this.#paused) await this.unlessAborted(this.#paused.ended);
  }

  checkNotAborted(): void {
    if (this.#signal?.aborted)
      throw new GradwireError('CANCELLED', `cancelled: ${messageOf(this.#signal.reason)}`);
  }

  /** Rejects at an abort, even if what it waits for never comes. */
  async unlessAborted<T>(awaited: T): Promise<Awaited<T>> {
    if (!this.#signal || typeof (awaited as PromiseLike<unknown> | undefined)?.then !== 'function')
      return await awaited;
    let stop!: () => void;
    const aborted = new Promise<void>((resolve) => (stop = resolve));
    if (this.#signal.aborted) stop();
    this.#signal.addEventListener('abort', stop);
    try {
      const result = await Promise.race([awaited, aborted]);
      this.checkNotAborted();
      return result as Awaited<T>;
    } finally {
      this.#signal.removeEventListener('abort', stop);
    }
  }
}
