// Runs plans on a device: gives storages their memory, cuts the steps into submits, and spreads failures.

import { bytesOf } from '../protocol/shape.js';
import { errorOf, type Status } from '../protocol/status.js';
import { MAX_STEPS_PER_SUBMIT, type Device, type Fallible, type Task } from './device.js';
import { Faults, hasFailed, settle, type Fault } from './faults.js';
import type { Launch, Operand, Plan, Step, Storage } from './plan.js';

export class Runner {
  private readonly memory = new WeakMap<Storage, Fallible>();
  private readonly faults = new Faults();

  constructor(private readonly device: Device) {}

  /** Resolves once the plan is submitted. What it fetches arrives later, so that the next plan need not wait. */
  async run({ steps, freed, fetch }: Plan): Promise<{ data?: Promise<ArrayBuffer> }> {
    const { device } = this;
    const tasks = new Map<Step, Task>();
    const lastUses = new Map<Storage, Step | undefined>();
    for (const step of steps) {
      if (step.kind === 'launch') tasks.set(step, device.prepare(step.kernel, step.guards !== undefined));
      for (const storage of storagesOf(step)) if (freed.has(storage)) lastUses.set(storage, step);
    }
    if (fetch) {
      lastUses.set(fetch.storage, undefined);
      device.expectRead?.(bytesOf(fetch));
    }
    for (const storage of freed) if (!lastUses.has(storage)) this.release(storage, true);

    const submits = splitIntoSubmits(steps, tasks, device.bytesPerSubmit);
    for (const submit of submits) {
      this.allocate(submit, tasks, lastUses);
      await device.ready(submit.flatMap((step) => tasks.get(step) ?? []));
      for (const step of submit) {
        if (step.kind === 'upload') {
          if (this.canRun(step)) device.write(this.memoryOf(step.storage), step.data);
        } else if (step.guards) await this.update(step, tasks.get(step)!);
        else this.launch(step, tasks.get(step)!);
      }
      if (submit !== submits.at(-1)) device.submit();
    }
    const result = fetch ? await this.fetch(fetch) : {};
    if (fetch && freed.has(fetch.storage)) this.release(fetch.storage);
    device.submit();
    return result;
  }

  /** Waits for the device, and gives a failure that no read has reported. */
  async finish(): Promise<Status | undefined> {
    await this.device.idle();
    return this.faults.reportUnread();
  }

  wasRefused(storage: Storage | undefined): boolean {
    return Boolean(storage && this.memory.get(storage)?.failure);
  }

  private readonly memoryOf = (storage: Storage): Fallible => this.memory.get(storage)!;

  private release(storage: Storage, isSettled = false): void {
    const memory = this.memory.get(storage);
    if (memory) this.device.release(memory, isSettled);
  }

  private allocate(steps: Step[], tasks: Map<Step, Task>, lastUses: Map<Storage, Step | undefined>): void {
    const provide = (storage: Storage): void => {
      if (!this.memory.has(storage)) this.memory.set(storage, this.device.allocate(storage.bytes));
    };
    // An upload overtakes the kernels before it, so it must not be given memory that they have used.
    for (const step of steps) if (step.kind === 'upload') provide(step.storage);
    for (const step of steps) {
      const ending = new Set(storagesOf(step).filter((storage) => lastUses.get(storage) === step));
      if (step.kind === 'launch') {
        for (const [storage, base] of step.bases ?? []) {
          const isFree = !step.reads.includes(base) && !this.memoryOf(base).failure;
          if (isFree && ending.delete(base)) this.memory.set(storage, this.memoryOf(base));
        }
        const { scratch } = tasks.get(step)!;
        step.writes.forEach(provide);
        scratch.forEach(provide);
        for (const storage of scratch) ending.add(storage);
      }
      for (const storage of ending) this.release(storage);
    }
  }

  private launch(step: Launch, task: Task): void {
    const { faults } = this;
    const bases = [...(step.bases?.values() ?? [])];
    const inherited = step.writes.map((storage) =>
      faults.of(step.sources.get(storage) ?? [...step.reads, ...bases]),
    );
    step.writes.forEach((storage, i) => faults.mark(storage, inherited[i]));
    if (inherited.every(hasFailed) || !this.canRun(step, task)) return;
    this.copyBases(step);
    const check = this.device.launch(task, this.memoryOf, []);
    const watched = check ? [faults.watch(step.label, check)] : [];
    for (const storage of step.writes) faults.mark(storage, watched);
  }

  /** A variable's update. When it cannot be trusted, the variable is left as it was, with the faults that it had. */
  private async update(step: Launch, task: Task): Promise<void> {
    const { device, faults } = this;
    const bases = [...step.bases!];
    let guards = faults.of(step.guards!);
    const isInDoubt = guards.length > 0 && faults.of(bases.map(([, base]) => base)).length > 0;
    if (isInDoubt || guards.length > device.maxGuards) {
      device.flush();
      await settle(guards);
      guards = faults.of(step.guards!);
    }
    this.copyBases(step);
    if (!hasFailed(guards) && this.canRun(step, task)) {
      const checks = guards.map(({ open }) => open!.check);
      device.launch(task, this.memoryOf, checks);
      return;
    }
    for (const [storage, base] of bases) {
      const { failure } = this.memoryOf(storage);
      faults.mark(storage, failure ? [faults.raise(step.label, failure)] : faults.of([base]));
    }
  }

  private copyBases({ bases }: Launch): void {
    for (const [storage, base] of bases ?? []) {
      const [from, to] = [this.memoryOf(base), this.memoryOf(storage)];
      if (from !== to && !from.failure && !to.failure) this.device.copy(from, to, storage.bytes);
    }
  }

  /** Whether a step has its pipelines and its memory. If not, it fails, and with it all that it would write. */
  private canRun(step: Step, task?: Task): boolean {
    const storages =
      step.kind === 'upload' ? [step.storage] : [...step.writes, ...step.reads, ...task!.scratch];
    const { failure: own } = step.kind === 'upload' ? step : task!;
    const failure = own ?? storages.map(this.memoryOf).find((memory) => memory.failure)?.failure;
    if (!failure) return true;
    const fault = this.faults.raise(step.label, failure);
    const isUpdate = step.kind === 'launch' && step.guards;
    if (!isUpdate) for (const storage of writesOf(step)) this.faults.mark(storage, [fault]);
    return false;
  }

  private async fetch(operand: Operand): Promise<{ data: Promise<ArrayBuffer> }> {
    const faults = this.faults.of([operand.storage]);
    const bytes = bytesOf(operand);
    const hasData = bytes > 0 && !hasFailed(faults);
    const read = hasData ? await this.device.read(this.memoryOf(operand.storage), bytes) : undefined;
    return { data: this.verified(read?.data, faults) };
  }

  private async verified(data: Promise<ArrayBuffer> | undefined, faults: Fault[]): Promise<ArrayBuffer> {
    const [bytes, failure] = await Promise.all([data, this.faults.report(faults)]);
    if (failure) throw errorOf(failure);
    return bytes ?? new ArrayBuffer(0);
  }
}

const writesOf = (step: Step): readonly Storage[] => (step.kind === 'upload' ? [step.storage] : step.writes);

function storagesOf(step: Step): readonly Storage[] {
  return step.kind === 'upload'
    ? [step.storage]
    : [...step.reads, ...step.writes, ...(step.bases?.values() ?? [])];
}

/** Short submits leave the GPU free to draw the page in between. */
function splitIntoSubmits(
  steps: readonly Step[],
  tasks: ReadonlyMap<Step, Task>,
  maxBytes: number,
): Step[][] {
  const submits: Step[][] = [];
  let fullness = Infinity;
  for (const step of steps) {
    if (fullness >= 1) {
      submits.push([]);
      fullness = 0;
    }
    submits[submits.length - 1].push(step);
    const bytes = writesOf(step).reduce((total, storage) => total + storage.bytes, 0);
    fullness += Math.max(1 / MAX_STEPS_PER_SUBMIT, bytes / maxBytes, tasks.get(step)?.cost ?? 0);
  }
  return submits;
}
