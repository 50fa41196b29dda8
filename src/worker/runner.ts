// Runs plans on a device: gives storages their memory, sends the steps in submits, and spreads failures.

import { free } from '../protocol/free.js';
import type { Loan } from '../protocol/primitives.js';
import { bytesOf } from '../protocol/shape.js';
import { errorOf } from '../protocol/status.js';
import { rebased } from '../protocol/stream.js';
import type { Device, Memory, Queued, Reader, Task } from './device.js';
import { Faults, hasFailed, settle, type Fault } from './faults.js';
import { Frame, mark, type Cell } from './frame.js';
import type { Launch, Plan, Run, Storage, Upload } from './plan.js';
import { Routines } from './routines.js';
import { schedule, writesOf, type Schedule, type Scheduled, type Segment } from './schedule.js';

const readBytes: Reader<unknown> = (device, memory, bytes) => device.read(memory, bytes);

export class Runner {
  readonly faults = new Faults();
  readonly routines = new Routines(this);
  readonly #eager = new Frame();
  /** A routine asks for the memory that it had last time, so that the device can use its bindings again. */
  readonly #lastMemory = new WeakMap<Storage, Memory>();
  #fullness = 0;

  constructor(readonly device: Device) {}

  /** Resolves once the plan is submitted. What it fetches arrives later, so that the next plan need not wait. */
  async run<T>(plan: Plan, reader = readBytes as Reader<T>): Promise<Partial<Queued<T>>> {
    const { fetch, freed } = plan;
    if (fetch) this.device.expectRead?.(bytesOf(fetch));
    await this.execute(schedule(plan, this.device), this.#eager);
    const result = fetch ? await this.#read(this.#eager.cellOf(fetch.storage), bytesOf(fetch), reader) : {};
    if (fetch && freed.has(fetch.storage)) this.release(this.#eager.cellOf(fetch.storage));
    this.submit();
    return result;
  }

  async execute({ segments, unused }: Schedule, frame: Frame): Promise<void> {
    for (const storage of unused) this.release(frame.cellOf(storage), frame === this.#eager);
    for (const segment of segments) {
      const [first] = segment.entries;
      if (first.step.kind === 'run') {
        await this.routines.run(first as Scheduled<Run>, frame);
        continue;
      }
      // An upload overtakes all that has not been submitted, so it must not be given memory which that has used.
      const uploads = segment.entries.length > segment.tasks.length;
      this.makeRoom(segment.fullness, uploads);
      if (uploads)
        for (const { step } of segment.entries)
          if (step.kind === 'upload') this.#provide(step.storage, frame, step.loan);
      this.#allocate(segment, frame);
      await this.device.ready(segment.tasks);
      for (const { step, task } of segment.entries as Scheduled<Launch | Upload>[]) {
        if (step.kind === 'upload') {
          if (!this.#canRun(step, task, frame) || step.loan) continue;
          const memory = frame.memoryOf(step.storage);
          if (step.isBulk && this.device.writeInSteps) await this.device.writeInSteps(memory, step.data);
          else this.device.write(memory, step.data);
          if (step.isBulk) free(step.data.buffer);
        } else if (step.guards) await this.#update(step, task, frame);
        else this.#launch(step, task, frame);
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

  release({ memory }: Cell, isSettled = false): void {
    if (memory) this.device.release(memory, isSettled);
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

  #provide(storage: Storage, frame: Frame, loan?: Loan): void {
    const cell = frame.cellOf(storage);
    if (cell.memory) return;
    cell.memory = loan
      ? this.device.borrow!(loan)
      : this.device.allocate(storage.bytes, frame.stream && this.#lastMemory.get(storage));
    if (frame.stream) this.#lastMemory.set(storage, cell.memory);
  }

  #allocate({ entries }: Segment, frame: Frame): void {
    for (const { step, task, ending } of entries) {
      const inherited: Storage[] = [];
      if (step.kind === 'launch') {
        for (const [storage, base] of step.bases ?? []) {
          const isFree = ending.includes(base) && !inherited.includes(base) && !step.reads.includes(base);
          const { failure, isBorrowed } = frame.memoryOf(base);
          if (!isFree || failure || isBorrowed) continue;
          frame.cellOf(storage).memory = frame.memoryOf(base);
          inherited.push(base);
        }
        for (const storage of step.writes) this.#provide(storage, frame);
        for (const storage of task.scratch) this.#provide(storage, frame);
        for (const storage of task.scratch) this.release(frame.cellOf(storage));
      }
      for (const storage of ending) if (!inherited.includes(storage)) this.release(frame.cellOf(storage));
    }
  }

  #launch(step: Launch, task: Task, frame: Frame): void {
    const { kernel, writes, bases } = step;
    const shared = frame.faultsOf(bases ? [...step.reads, ...bases.values()] : step.reads);
    if (shared.length > 0) {
      const inherited = writes.map((storage) =>
        step.sources.has(storage) ? frame.faultsOf(step.sources.get(storage)!) : shared,
      );
      writes.forEach((storage, i) => mark(frame.cellOf(storage), inherited[i]));
      if (inherited.every(hasFailed)) return;
    }
    if (!this.#canRun(step, task, frame)) return;
    this.#copyBases(step, frame);
    if (frame.stream && kernel.kind === 'primitive' && kernel.op === 'Random') {
      task = this.device.prepare({ ...kernel, attrs: rebased(kernel.attrs, frame.stream) }, false);
    }
    const check = this.device.launch(task, frame.memoryOf, []);
    const watched = check ? [this.faults.watch(step.label, check)] : [];
    for (const storage of writes) mark(frame.cellOf(storage), watched);
  }

  /** A variable's update. When it cannot be trusted, the variable is left as it was, with the faults that it had. */
  async #update(step: Launch, task: Task, frame: Frame): Promise<void> {
    const { device } = this;
    let guards = frame.faultsOf(step.guards!);
    const isInDoubt = guards.length > 0 && frame.faultsOf([...step.bases!.values()]).length > 0;
    if (isInDoubt || guards.length > device.maxGuards) {
      device.flush();
      await settle(guards);
      guards = frame.faultsOf(step.guards!);
    }
    this.#copyBases(step, frame);
    if (!hasFailed(guards) && this.#canRun(step, task, frame)) {
      const checks = guards.map(({ open }) => open!.check);
      device.launch(task, frame.memoryOf, checks);
      return;
    }
    for (const [storage, base] of step.bases!) {
      const { failure } = frame.memoryOf(storage);
      mark(
        frame.cellOf(storage),
        failure ? [this.faults.raise(step.label, failure)] : frame.faultsOf([base]),
      );
    }
  }

  #copyBases({ bases }: Launch, { memoryOf }: Frame): void {
    for (const [storage, base] of bases ?? []) {
      const [from, to] = [memoryOf(base), memoryOf(storage)];
      if (from !== to && !from.failure && !to.failure) this.device.copy(from, to, storage.bytes);
    }
  }

  /** Whether a step has its pipelines and its memory. If not, it fails, and with it all that it would write. */
  #canRun(step: Launch | Upload, task: Task, frame: Frame): boolean {
    let failure = step.kind === 'upload' ? step.failure : task.failure;
    for (const storages of [writesOf(step), step.kind === 'launch' ? step.reads : [], task.scratch]) {
      for (const storage of storages) failure ??= frame.memoryOf(storage).failure;
    }
    if (!failure) return true;
    const fault = this.faults.raise(step.label, failure);
    const isUpdate = step.kind === 'launch' && step.guards;
    if (!isUpdate) for (const storage of writesOf(step)) mark(frame.cellOf(storage), [fault]);
    return false;
  }
}
