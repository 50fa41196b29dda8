// How threads share a job: each claims the next slice of it from one counter. A slice is counted as done, not a
// thread, so one that is slow to wake delays nobody.

import { GradwireError } from '../../protocol/status.js';
import { KERNEL_NAMES, type KernelName } from './job.js';

export type Exports = Record<KernelName, (first: number, end: number, ...args: number[]) => void> & {
  countJob(): void;
  setWorkspace(address: number): void;
  fillTables(): void;
  takeFailure(): number;
};

/** What a pool thread is started with. */
export interface Enlistment {
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly workspace: number;
  readonly board: SharedArrayBuffer;
}

export function instantiate({ module, memory, workspace }: Omit<Enlistment, 'board'>): Promise<Exports> {
  return WebAssembly.instantiate(module, { env: { memory } }).then((instance) => {
    const exports = { ...instance.exports } as unknown as Exports;
    exports.setWorkspace(workspace);
    return exports;
  });
}

/** The board's counters, and after them the job as doubles: its kernel, units, slices, count of arguments and those. */
const [UNCLAIMED, UNFINISHED, FAILED] = [0, 16, 32];
const JOB_AT = 256;
/** A pool thread takes no messages, so a later module reaches it as bytes on the board, with their count among the counters. */
const [MODULE_BYTES, MODULE_AT] = [48, 512];
export const BOARD_BYTES = 2 ** 16;

/**
 * Waking a thread takes tens of microseconds, so it first looks: for a job as long as the page may take over
 * its next step, one to three milliseconds, and for another thread's slice a tenth of that.
 */
const LOOKS_BEFORE_SLEEP = { [UNCLAIMED]: 250_000, [UNFINISHED]: 25_000 };

/** A thread that was killed never finishes its slice. Seconds are counted, since a clock would run on while a laptop sleeps. */
const LONGEST_WAIT_S = 60;

export class Crew {
  readonly #counters: Int32Array;
  readonly #job: Float64Array;
  readonly #exports: Exports;
  readonly #memory: WebAssembly.Memory;

  constructor({ board, memory }: Pick<Enlistment, 'board' | 'memory'>, exports: Exports) {
    [this.#exports, this.#memory] = [exports, memory];
    this.#counters = new Int32Array(board);
    this.#job = new Float64Array(board, JOB_AT);
  }

  /** Posts a job, takes part in it, and returns when all of it is done. It first does a `chore` that only this thread can. */
  lead(
    kernel: KernelName,
    units: number,
    slices: number,
    args: readonly number[],
    chore?: () => boolean,
  ): void {
    this.#job.set([KERNEL_NAMES.indexOf(kernel), units, slices, args.length, ...args]);
    Atomics.store(this.#counters, UNFINISHED, slices);
    Atomics.store(this.#counters, UNCLAIMED, slices);
    Atomics.notify(this.#counters, UNCLAIMED, slices - 1);
    while (Atomics.load(this.#counters, UNCLAIMED) > 0 && chore?.());
    const start = performance.now();
    this.#work();
    // Another thread's slice may be as long as those that this one did.
    const patience = LONGEST_WAIT_S + Math.ceil((performance.now() - start) / 100);
    for (let left; (left = Atomics.load(this.#counters, UNFINISHED)) > 0;) {
      if (!this.#awaitChange(UNFINISHED, left, patience)) throw failure(kernel, 'gave no answer');
    }
    if (Atomics.load(this.#counters, FAILED)) throw failure(kernel, 'failed');
  }

  /** Lets the pool run the kernels of one more module. */
  share(binary: Uint8Array): void {
    new Uint8Array(this.#job.buffer).set(binary, MODULE_AT);
    Atomics.store(this.#counters, MODULE_BYTES, binary.length);
  }

  /** If there was a job since the last call, more are likely, so the pool starts looking for them. */
  rouse(): void {
    if (Atomics.compareExchange(this.#counters, UNCLAIMED, 0, -1) === 0)
      Atomics.notify(this.#counters, UNCLAIMED);
  }

  /** What a pool thread does until it is terminated. */
  follow(): never {
    for (;;) this.#awaitChange(UNCLAIMED, this.#work(), Infinity);
  }

  /** Gives the count of unclaimed slices that it stopped at: 0, or -1 once the pool is roused. */
  #work(): number {
    let left;
    while ((left = Atomics.load(this.#counters, UNCLAIMED)) > 0) {
      // The job is read only after the claim, which keeps it from being replaced.
      if (Atomics.compareExchange(this.#counters, UNCLAIMED, left, left - 1) !== left) continue;
      const [kernel, units, slices, count] = this.#job;
      const unitAt = (slice: number): number => Math.floor((slice * units) / slices);
      try {
        if (!this.#exports[KERNEL_NAMES[kernel]]) this.#takeShared();
        this.#exports[KERNEL_NAMES[kernel]](
          unitAt(slices - left),
          unitAt(slices - left + 1),
          ...this.#job.subarray(4, 4 + count),
        );
      } catch {
        Atomics.store(this.#counters, FAILED, 1);
      }
      Atomics.sub(this.#counters, UNFINISHED, 1);
      Atomics.notify(this.#counters, UNFINISHED);
    }
    return left;
  }

  #takeShared(): void {
    const binary = new Uint8Array(this.#job.buffer, MODULE_AT, this.#counters[MODULE_BYTES]).slice();
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(binary), {
      env: { memory: this.#memory },
    });
    Object.assign(this.#exports, exports);
  }

  /** A separate function, because V8 optimizes a running loop and then deoptimizes at the first code after it. */
  #looksChanged(counter: number, value: number): boolean {
    for (let looks = LOOKS_BEFORE_SLEEP[counter]; looks > 0; looks--)
      if (Atomics.load(this.#counters, counter) !== value) return true;
    return false;
  }

  #awaitChange(counter: number, value: number, seconds: number): boolean {
    if (this.#looksChanged(counter, value)) return true;
    const timeout = seconds === Infinity ? Infinity : 1000;
    for (; seconds > 0; seconds--)
      if (Atomics.wait(this.#counters, counter, value, timeout) !== 'timed-out') return true;
    return false;
  }
}

const failure = (kernel: string, how: string): GradwireError =>
  new GradwireError('INTERNAL', `a CPU thread ${how} in the kernel ${kernel}`);

/** The life of a pool thread. */
export async function serve(enlistment: Enlistment, sayReady: () => void): Promise<never> {
  const crew = new Crew(enlistment, await instantiate(enlistment));
  sayReady();
  return crew.follow();
}
