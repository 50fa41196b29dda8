// Runs plans on a device, a segment at a time, and reads their results.

import { bytesOf } from '../protocol/shape.js';
import { ABORTED, errorOf } from '../protocol/status.js';
import type { Aborts } from './aborts.js';
import { Allocator, type Refusals } from './allocator.js';
import type { Device, Queued, Reader } from './device.js';
import { Faults, hasFailed, type Fault } from './faults.js';
import { Frame, type Cell } from './frame.js';
import { Launcher, type Supervision } from './launcher.js';
import type { Launch, Plan, Run, Storage } from './plan.js';
import { Routines } from './routines.js';
import { schedule, type Schedule, type Scheduled } from './schedule.js';

const readBytes: Reader<unknown> = (device, memory, bytes) => device.read(memory, bytes);

export class Runner {
  readonly faults = new Faults();
  readonly routines = new Routines(this);
  readonly allocator: Allocator;
  readonly aborts: Aborts;
  readonly #launcher: Launcher;
  readonly #eager = new Frame();
  #fullness = 0;

  constructor(
    readonly device: Device,
    supervision: Supervision,
  ) {
    this.allocator = new Allocator(device);
    this.aborts = supervision.aborts;
    this.#launcher = new Launcher(device, this.faults, supervision);
  }

  /** Resolves once the plan is submitted. What it fetches arrives later, so that the next plan need not wait. */
  async run<T>(plan: Plan, reader = readBytes as Reader<T>): Promise<Partial<Queued<T>>> {
    const { fetch, freed } = plan;
    if (fetch) this.device.expectRead?.(bytesOf(fetch));
    await this.execute(schedule(plan, this.device), this.#eager);
    const result = fetch ? await this.#read(this.#eager.cellOf(fetch.storage), bytesOf(fetch), reader) : {};
    if (fetch && freed.has(fetch.storage)) this.allocator.release(this.#eager.cellOf(fetch.storage));
    this.submit();
    return result;
  }

  async execute({ segments, unused }: Schedule, frame: Frame): Promise<void> {
    for (const storage of unused) this.allocator.release(frame.cellOf(storage), frame === this.#eager);
    let aborted = this.aborts.fired;
    let lastGuards: Launch['guards'];
    for (const segment of segments) {
      const { entries, tasks, fullness } = segment;
      const [first] = entries;
      if (frame.signal || entries.some(({ signal }) => signal)) await this.aborts.pause();
      if (first.step.kind === 'run') {
        await this.routines.run(first as Scheduled<Run>, frame);
        continue;
      }
      // The updates of one assignment share their guards, and an abort must not fall between them.
      if (!lastGuards || (first.step as Launch).guards !== lastGuards) aborted = this.aborts.fired;
      lastGuards = (entries.at(-1)!.step as Launch).guards;
      const refusals: Refusals = new Map();
      for (const { step, signal } of entries)
        if (step.kind === 'launch' && aborted.has(frame.signal ?? signal)) refusals.set(step, ABORTED);

      // An upload overtakes all that has not been submitted, so it must not be given memory which that has used.
      this.makeRoom(fullness, entries.length > tasks.length);
      await this.allocator.furnish(segment, frame, refusals);
      await this.device.ready(refusals.size < tasks.length ? tasks : []);
      for (const entry of entries as Scheduled<Launch>[]) {
        const { step } = entry as Scheduled;
        if (step.kind === 'upload') await this.#launcher.upload(step, frame);
        else if (entry.step.guards) await this.#launcher.update(entry, frame, refusals.get(step));
        else await this.#launcher.compute(entry, frame, refusals.get(step));
      }
    }
  }

  /** Submits what is queued, unless it can share a submit with this much more. */
  makeRoom(fullness: number, mustBeFirst = false): void {
    if (this.#fullness > 0 && (mustBeFirst || this.#fullness + fullness > 1)) this.submit();
    this.#fullness += fullness;
  }

  submit(): void {
    this.device.submit();
    this.#fullness = 0;
  }

  /** Whether an eager value found no memory. */
  wasRefused(storage: Storage | undefined): boolean {
    return Boolean(storage && this.#eager.cellOf(storage).memory?.failure);
  }

  /** Queues a read. Its data rejects with a failure that the value depends on. */
  async #read<T>({ memory, faults }: Cell, bytes: number, reader: Reader<T>): Promise<Queued<T>> {
    const read = bytes > 0 && !hasFailed(faults) ? await reader(this.device, memory!, bytes) : undefined;
    return { data: this.#verified(read?.data, faults) };
  }

  async #verified<T>(data: Promise<T> | undefined, faults: readonly Fault[]): Promise<T> {
    const [contents, failure] = await Promise.all([data, this.faults.report(faults)]);
    if (failure) throw errorOf(failure);
    // Only bytes are ever asked of an empty value.
    return contents ?? (new ArrayBuffer(0) as T);
  }
}
