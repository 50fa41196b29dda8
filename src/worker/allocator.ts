// Gives the storages of a segment their memory. Several storages may share one, which then is never written.

import type { Loan } from '../protocol/primitives.js';
import type { Status } from '../protocol/status.js';
import type { Device, Memory } from './device.js';
import type { Cell, Frame } from './frame.js';
import type { Launch, Step, Storage } from './plan.js';
import { writesOf, type Scheduled, type Segment } from './schedule.js';

/** The steps that must not run, each with its reason. */
export type Refusals = Map<Step, Status>;

export class Allocator {
  /** A routine asks for the memory that it had last time, so that the device can use its bindings again. */
  readonly #lastMemory = new WeakMap<Storage, Memory>();
  /** How many holders a memory has besides the first. */
  readonly #sharers = new Map<Memory, number>();
  readonly #device: Device;

  constructor(device: Device) {
    this.#device = device;
  }

  /** Another cell with the same contents, which must be released too. */
  share({ memory, faults }: Cell): Cell {
    if (memory) this.#sharers.set(memory, (this.#sharers.get(memory) ?? 0) + 1);
    return { memory, faults };
  }

  release({ memory }: Cell, isSettled = false): void {
    if (!memory) return;
    const sharers = this.#sharers.get(memory);
    if (!sharers) this.#device.release(memory, isSettled);
    else if (sharers > 1) this.#sharers.set(memory, sharers - 1);
    else this.#sharers.delete(memory);
  }

  /** A step that is refused gets no memory. An update that finds none joins the refused. */
  async furnish({ entries }: Segment, frame: Frame, refusals: Refusals): Promise<void> {
    for (const { step } of entries) if (step.kind === 'upload') this.#provide(step.storage, frame, step.loan);
    for (const { step, task, ending } of entries as Scheduled<Launch>[]) {
      const inherited: Storage[] = [];
      for (const [storage, base] of step.bases ?? []) {
        if (refusals.has(step) && !step.guards) break;
        const [cell, memory] = [frame.cellOf(storage), frame.memoryOf(base)];
        const isFree = ending.includes(base) && !inherited.includes(base) && !step.reads.includes(base);
        if (isFree && !memory.failure && !memory.isBorrowed && !this.#sharers.has(memory)) {
          cell.memory = memory;
          inherited.push(base);
        } else if (step.guards) await this.#provideForUpdate(step, storage, base, frame, refusals);
      }
      const failure = refusals.get(step);
      for (const storage of [...writesOf(step), ...task.scratch]) {
        if (failure) frame.cellOf(storage).memory ??= { failure };
        else this.#provide(storage, frame);
      }
      for (const storage of task.scratch) this.release(frame.cellOf(storage));
      for (const storage of ending) if (!inherited.includes(storage)) this.release(frame.cellOf(storage));
    }
  }

  /** Whether there is room must be known before a later step takes the old value's memory, which the variable keeps if not. */
  async #provideForUpdate(
    step: Launch,
    storage: Storage,
    base: Storage,
    frame: Frame,
    refusals: Refusals,
  ): Promise<void> {
    if (!refusals.has(step)) {
      this.#provide(storage, frame);
      await this.#device.ready([]);
      const { failure } = frame.memoryOf(storage);
      if (!failure) return;
      refusals.set(step, failure);
    }
    frame.cellOf(storage).memory = this.share(frame.cellOf(base)).memory;
  }

  #provide(storage: Storage, frame: Frame, loan?: Loan): void {
    const cell = frame.cellOf(storage);
    if (cell.memory) return;
    cell.memory = loan
      ? this.#device.borrow!(loan)
      : this.#device.allocate(storage.bytes, frame.stream && this.#lastMemory.get(storage));
    if (frame.stream) this.#lastMemory.set(storage, cell.memory);
  }
}
