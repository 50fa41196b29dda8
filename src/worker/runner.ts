// Runs plans on a device, a segment at a time, and reads their results.

import type { Device, Queued, Reader } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import type { Printout } from '../protocol/program.js';
import { bytesOf } from '../protocol/shape.js';
import { ABORTED, errorOf, statusOf, type Status } from '../protocol/status.js';
import type { Aborts } from './aborts.js';
import { Allocator, type Refusals } from './allocator.js';
import { Faults, hasFailed, settle } from './faults.js';
import { Frame, type Cell } from './frame.js';
import { Launcher, type Supervision, type Verdict } from './launcher.js';
import type { Launch, Plan, Print, Run } from './plan.js';
import type { Goal } from './planner.js';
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
  readonly #printouts: Supervision['printouts'];
  #fullness = 0;

  constructor(
    readonly device: Device,
    supervision: Supervision,
  ) {
    this.allocator = new Allocator(device);
    this.aborts = supervision.aborts;
    this.#printouts = supervision.printouts;
    this.#launcher = new Launcher(device, this.faults, supervision);
  }

  /** Resolves once the plan is submitted. What it fetches arrives later, so that the next plan need not wait. */
  async run<T>(plan: Plan, goal: Goal<T>): Promise<Partial<Queued<T>>> {
    const { fetch, freed } = plan;
    if (fetch) this.device.expectRead?.(bytesOf(fetch));
    await this.execute(schedule(plan, this.device), this.#eager);
    const result = fetch ? await this.#read(this.#eager.cellOf(fetch.storage), bytesOf(fetch), goal) : {};
    if (fetch && freed.has(fetch.storage)) this.allocator.release(this.#eager.cellOf(fetch.storage));
    this.submit();
    return result;
  }

  async execute({ segments, unused }: Schedule, frame: Frame): Promise<void> {
    for (const storage of unused) this.allocator.release(frame.cellOf(storage), frame === this.#eager);
    let verdict!: Verdict;
    for (const segment of segments) {
      const { entries, tasks, fullness } = segment;
      const [first] = entries;
      if (frame.signal || entries.some(({ signal }) => signal)) await this.aborts.pause();
      if (first.step.kind === 'run') {
        await this.routines.run(first as Scheduled<Run>, frame);
        continue;
      }
      if (first.step.kind === 'print') {
        await this.#print(first as Scheduled<Print>, frame);
        continue;
      }
      // An assignment is tested for an abort only at its first update, so it is never cancelled half way.
      const refusals: Refusals = new Map();
      for (const { step, signal } of entries)
        if (step.kind === 'launch' && this.aborts.fired.has(frame.signal ?? signal))
          refusals.set(step.assignment ?? step, ABORTED);

      // WebGPU writes an upload ahead of unsubmitted work, which may still use the same memory. So that work is
      // submitted first.
      this.makeRoom(fullness, entries.length > tasks.length);
      await this.allocator.allocateFor(segment, frame, refusals);
      await this.device.ready(refusals.size < tasks.length ? tasks : []);
      for (const entry of entries as Scheduled<Launch>[]) {
        const { step, updates } = entry as Scheduled;
        if (updates) {
          await this.device.ready(updates.map(({ task }) => task));
          verdict = await this.#launcher.decide(updates, frame, refusals.get(entry.step.assignment!));
        }
        if (step.kind === 'upload') await this.#launcher.upload(step, frame);
        else if (entry.step.assignment) await this.#launcher.update(entry, frame, verdict);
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

  get hasUnfilled(): boolean {
    return this.#launcher.hasUnfilled;
  }

  /** The constant that an eager value would hold, had it found memory. */
  unfilledIn(storage: Storage | undefined): number | bigint | undefined {
    return storage && this.#eager.cellOf(storage).memory?.unfilled;
  }

  /** A value that has failed is printed as its failure, which stays unreported. */
  async #print({ step: { value, verbose }, ending }: Scheduled<Print>, frame: Frame): Promise<void> {
    if (!frame.isSilent && !this.aborts.fired.has(frame.signal)) {
      const { memory, faults } = frame.cellOf(value.storage);
      const { data } = await this.#read({ memory, faults: [] }, hasFailed(faults) ? 0 : bytesOf(value), {});
      this.submit();
      const printout = async (): Promise<Printout> => {
        const [bytes] = await Promise.all([data as Promise<ArrayBuffer>, settle(faults)]);
        const failure = faults.find(({ failure }) => failure)?.failure;
        return failure ? { failure } : { dtype: value.dtype, shape: value.shape, bytes, verbose };
      };
      this.#printouts.push(printout().catch((error) => ({ failure: statusOf(error) })));
    }
    for (const storage of ending) this.allocator.release(frame.cellOf(storage));
  }

  /** Queues a read. Its data rejects with a failure that the value depends on. */
  async #read<T>({ memory, faults }: Cell, bytes: number, goal: Goal<T>): Promise<Queued<T>> {
    const { reader = readBytes as Reader<T>, reports = 'steps' } = goal;
    const read = bytes > 0 && !hasFailed(faults) ? await reader(this.device, memory!, bytes) : undefined;
    return { data: verified(read?.data, this.faults.report(faults, reports)) };
  }
}

async function verified<T>(data: Promise<T> | undefined, report: Promise<Status | undefined>): Promise<T> {
  const [contents, failure] = await Promise.all([data, report]);
  if (failure) throw errorOf(failure);
  // Only bytes are ever asked of an empty value.
  return contents ?? (new ArrayBuffer(0) as T);
}
