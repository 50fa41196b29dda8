// What loading and saving share: their options, their progress, and leaving the page room to draw.

import { checkFunction } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { checkNotCancelled } from './errors.js';

export interface TaskOptions {
  /** Aborting rejects with `CANCELLED`, and leaves nothing behind. */
  readonly signal?: AbortSignal;
  /** In bytes. `total` may grow as more files are found, and the last call has `done === total`. */
  readonly onProgress?: (progress: { done: number; total: number }) => void;
}

export const TASK_OPTIONS = ['signal', 'onProgress'] as const;

const LONGEST_TURN_MS = 8;

/** A timer would take 4 ms, and a whole second in a hidden tab. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

export class Task {
  readonly signal: AbortSignal | undefined;
  readonly #onProgress: TaskOptions['onProgress'];
  #done = 0;
  #total = 0;
  #reported = 0;
  #turnStart = performance.now();

  constructor({ signal, onProgress }: TaskOptions) {
    if (signal && typeof signal.addEventListener !== 'function')
      throw invalid(`signal must be an AbortSignal, not ${show(signal)}`);
    if (onProgress !== undefined) checkFunction(onProgress);
    [this.signal, this.#onProgress] = [signal, onProgress];
    checkNotCancelled(signal);
  }

  get done(): number {
    return this.#done;
  }

  /** Says that at least `total` bytes will have been handled in the end. */
  expect(total: number): void {
    this.#total = Math.max(this.#total, total);
  }

  advance(bytes: number, isQuiet = false): void {
    this.expect((this.#done += bytes));
    if (isQuiet) return;
    this.#reported = this.#done;
    this.#onProgress?.({ done: this.#done, total: this.#total });
  }

  finish(): void {
    if (this.#reported < this.#total) this.advance(this.#total - this.#done);
  }

  /** Lets the page draw if it has been busy for 8 ms, and throws if the work was cancelled. */
  async yieldIfDue(): Promise<void> {
    if (performance.now() - this.#turnStart > LONGEST_TURN_MS) {
      await nextTask();
      this.#turnStart = performance.now();
    }
    checkNotCancelled(this.signal);
  }
}
