// Gives device memory to the storages of a segment. Several storages may share one block, which is then read-only.

import type { Device, Memory } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import type { Status } from '../protocol/status.js';
import type { Cell, Frame } from './frame.js';
import type { Assignment, Launch, Step, Upload } from './plan.js';
import { writesOf, type Scheduled, type Segment } from './schedule.js';

/** The steps and the assignments that must not run, each with its reason. */
export type Refusals = Map<Step | Assignment, Status>;

export class Allocator {
  /** A routine asks for the memory that it had last time, so that the device can use its bindings again. */
  readonly #lastMemory = new WeakMap<Storage, Memory>();
  /** For each shared block of memory, how many cells hold it besides the first. */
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

  /** A step in `refusals` gets no memory. An assignment for which there is no room is added to `refusals`. */
  async allocateFor({ entries }: Segment, frame: Frame, refusals: Refusals): Promise<void> {
    for (const { step } of entries)
      if (step.kind === 'upload') frame.cellOf(step.storage).memory ??= this.#roomFor(step);
    for (const entry of entries as Scheduled<Launch>[]) {
      const { step, task, ending, updates } = entry;
      const failure = refusals.get(step);
      if (updates) await this.#allocateForUpdates(updates, frame, refusals);
      else if (step.bases && !step.assignment && !failure) this.#inherit(entry, frame);
      for (const storage of [...writesOf(step), ...task.scratch]) {
        if (failure) frame.cellOf(storage).memory ??= { failure };
        else this.#provide(storage, frame);
      }
      for (const storage of [...task.scratch, ...ending]) this.release(frame.cellOf(storage));
    }
  }

  /**
   * Lets a step update in place each base that nothing else needs. Gives the other storages, which need a copy of
   * their base.
   */
  #inherit({ step, ending }: Scheduled<Launch>, frame: Frame): [Storage, Storage][] {
    const left: [Storage, Storage][] = [];
    for (const [storage, base] of step.bases!) {
      const memory = frame.memoryOf(base);
      const isDone = ending.includes(base) && !step.reads.includes(base);
      if (isDone && !memory.failure && !memory.isReadOnly && !this.#sharers.has(memory))
        frame.cellOf(storage).memory = this.share(frame.cellOf(base)).memory;
      else left.push([storage, base]);
    }
    return left;
  }

  /** Finds room for every update of an assignment before the first one runs. If one has none, all keep their old memory. */
  async #allocateForUpdates(
    updates: readonly Scheduled<Launch>[],
    frame: Frame,
    refusals: Refusals,
  ): Promise<void> {
    const assignment = updates[0].step.assignment!;
    const copies = updates.flatMap((update) => this.#inherit(update, frame));
    if (copies.length === 0) return;
    if (!refusals.has(assignment)) {
      for (const [storage] of copies) this.#provide(storage, frame);
      await this.#device.ready([]);
      const needed = [...copies.map(([storage]) => storage), ...assignment.guards];
      const failure = needed.map(frame.memoryOf).find(({ failure }) => failure)?.failure;
      if (!failure) return;
      refusals.set(assignment, failure);
    }
    for (const [storage, base] of copies) {
      this.release(frame.cellOf(storage));
      frame.cellOf(storage).memory = this.share(frame.cellOf(base)).memory;
    }
  }

  #roomFor({ storage: { bytes }, loan, shape }: Upload): Memory {
    if (loan) return this.#device.borrow!(loan);
    return (shape.length === 2 && this.#device.allocateInParts?.(bytes)) || this.#device.allocate(bytes);
  }

  #provide(storage: Storage, frame: Frame): void {
    const cell = frame.cellOf(storage);
    if (cell.memory) return;
    cell.memory = this.#device.allocate(storage.bytes, frame.stream && this.#lastMemory.get(storage));
    if (frame.stream) this.#lastMemory.set(storage, cell.memory);
  }
}
