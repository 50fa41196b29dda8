// Takes a checkpoint now and then, and after the loss of the engine goes back to the last one.

import type { Connection } from '../../core/connection.js';
import type { Device } from '../../core/device.js';
import type { draws } from '../../core/draws.js';
import { connect, init } from '../../core/engine.js';
import { Handle } from '../../core/handle.js';
import { scoped } from '../../core/scope.js';
import { Variable } from '../../core/variable.js';
import type { Capture } from '../../trace/trace.js';
import type { Optimizer } from '../optimizer.js';
import { Checkpoint, successorOf } from './checkpoint.js';
import type { Control } from './control.js';
import type { EarlyStopping } from './early-stopping.js';
import type { Tally } from './pass.js';

type Stream = typeof draws.stream;

/** A place in a run. */
export interface Position extends Tally {
  readonly epoch: number;
  /** The random stream at the start of the epoch, which gives its order, and at this step. */
  readonly streams: readonly [Stream, Stream];
}

export interface Subject {
  /** Everything on a device that the run needs. */
  holdings(): Iterable<Capture>;
  readonly optimizer: Optimizer;
  readonly stopping: EarlyStopping | undefined;
}

const DEFAULT_INTERVAL_MS = 5000;
/** By default, checkpoints take at most this share of the time. */
const GREATEST_SHARE = 0.01;

/** A step that kills the GPU would do so for ever. */
const MOST_LOSSES_AT_ONE_CHECKPOINT = 3;

/** A GPU may need a moment after its reset. */
const RESTART_DELAYS_MS = [0, 500, 2000];

const isRemote = (device: Device | undefined): boolean => Boolean(device?.name.startsWith('remote:'));

export class Recovery {
  #last?: { readonly checkpoint: Checkpoint; readonly position: Position; restore(): void };
  #connection: Connection = connect();
  #dueAt = 0;
  #losses = 0;
  readonly #subject: Subject;
  readonly #intervalMs: number | undefined;

  constructor(subject: Subject, seconds: number | undefined) {
    this.#subject = subject;
    this.#intervalMs = seconds && seconds * 1000;
  }

  /**
   * Is called when a step has been queued, with a function that gives the position once that step is done. The first
   * checkpoint is waited for, so that a run which has reported a step can always be resumed.
   */
  afterStep(position: () => Promise<Position>): Promise<void> | undefined {
    if (performance.now() < this.#dueAt) return undefined;
    this.#dueAt = Infinity;
    const taking = this.#take(position());
    return this.#last ? undefined : taking;
  }

  /** Gives the position to go on from. It throws `error` again if the engine was not lost, or cannot be brought back. */
  async resume(error: unknown, control: Control): Promise<Position> {
    const [{ ending }, last] = [this.#connection, this.#last];
    control.checkNotAborted();
    if (!ending || ending.code === 'CANCELLED' || !last || ++this.#losses >= MOST_LOSSES_AT_ONE_CHECKPOINT)
      throw error;
    for (const delay of RESTART_DELAYS_MS) {
      await control.unlessAborted(new Promise((resolve) => setTimeout(resolve, delay)));
      if (!(await control.unlessAborted(init().catch(() => undefined)))) continue;
      this.#connection = connect();
      scoped(last.restore);
      return last.position;
    }
    throw error;
  }

  async #take(reached: Promise<Position>): Promise<void> {
    const { optimizer, stopping } = this.#subject;
    const holdings = [...this.#subject.holdings()];
    // A remote device outlives the local engine, and does not come back after its own end.
    if (holdings.some((each) => isRemote(each instanceof Handle ? each.device : each.placement))) return;
    const [rate, best] = [optimizer.learningRate, stopping?.save()];
    const checkpoint = new Checkpoint({
      variables: holdings.filter((each) => each instanceof Variable),
      constants: holdings.filter((each) => each instanceof Handle),
      others: best?.handles ?? [],
    });
    const restore = (): void => {
      const remake = checkpoint.restore();
      best?.restore(remake);
      optimizer.follow(successorOf);
      if (!Number.isNaN(rate)) optimizer.learningRate = rate;
    };
    let reachedAt = performance.now();
    try {
      const [position] = await Promise.all([
        reached.finally(() => (reachedAt = performance.now())),
        checkpoint.complete,
      ]);
      [this.#last, this.#losses] = [{ checkpoint, position, restore }, 0];
    } catch {
      // The run meets the same failure by itself, and the checkpoint before still holds.
    }
    const now = performance.now();
    this.#dueAt =
      now + (this.#intervalMs ?? Math.max(DEFAULT_INTERVAL_MS, (now - reachedAt) / GREATEST_SHARE));
  }
}
