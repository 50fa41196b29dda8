// Hands one step to the device. If an input has failed or memory is missing, it marks the step's outputs as failed
// instead.

import type { Check, Device, Task } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import { free } from '../protocol/free.js';
import type { KernelTiming } from '../protocol/monitoring.js';
import { PRIMITIVES } from '../protocol/primitives/index.js';
import type { Printout } from '../protocol/program.js';
import { ABORTED, type Status } from '../protocol/status.js';
import { rebased } from '../protocol/stream.js';
import type { Aborts } from './aborts.js';
import { hasFailed, liveFaults, settle, type Fault, type Faults } from './faults.js';
import { mark, type Frame } from './frame.js';
import type { Launch, Upload } from './plan.js';
import { timeKernel } from './profiler.js';
import { remainderOf } from './remainder.js';
import type { Scheduled } from './schedule.js';

/** What the devices of one engine have in common. */
export interface Supervision {
  readonly aborts: Aborts;
  /** Set while a profile is taken. */
  timings?: KernelTiming[];
  /** What has been printed since a program last ended. */
  readonly printouts: Promise<Printout>[];
}

/** The failures and open checks that can stop an assignment, and the notices to attach to its variables. */
export interface Verdict {
  readonly faults: readonly Fault[];
  readonly notices: readonly Fault[];
}

const isNoNotice = ({ leftOut }: Fault): boolean => !leftOut;

/** The value that a kernel fills its one output with, if that is all it does. */
function constantOf({ kernel }: Launch): number | bigint | undefined {
  const terms = kernel.kind === 'map' ? kernel.expression.terms : [];
  return terms.length === 1 && terms[0].kind === 'constant' ? terms[0].value : undefined;
}

/** Why a step lacks its pipelines or its memory, if it does. */
function obstacleTo({ reads, writes }: Launch, task: Task, frame: Frame): Status | undefined {
  let { failure } = task;
  for (const storages of [writes, reads, task.scratch]) {
    for (const storage of storages) failure ??= frame.memoryOf(storage).failure;
  }
  return failure;
}

export class Launcher {
  /** Whether a constant has ever found no memory. */
  hasUnfilled = false;
  readonly #device: Device;
  readonly #faults: Faults;
  readonly #supervision: Supervision;

  constructor(device: Device, faults: Faults, supervision: Supervision) {
    this.#device = device;
    this.#faults = faults;
    this.#supervision = supervision;
  }

  async upload(step: Upload, frame: Frame): Promise<void> {
    const memory = frame.memoryOf(step.storage);
    const failure = step.failure ?? memory.failure;
    if (failure) return this.#fail(step.label, [step.storage], failure, frame);
    if (step.loan) return;
    if (step.isBulk && this.#device.writeInSteps) await this.#device.writeInSteps(memory, step.data);
    else this.#device.write(memory, step.data);
    if (step.isBulk) free(step.data.buffer);
  }

  compute(entry: Scheduled<Launch>, frame: Frame, refusal?: Status): Promise<void> | void {
    const { step } = entry;
    const { label, kernel, writes, bases } = step;
    const shared = frame.faultsOf(bases ? [...step.reads, ...bases.values()] : step.reads);
    if (shared.length > 0) {
      const inherited = writes.map((storage) =>
        step.sources?.has(storage) ? frame.faultsOf(step.sources.get(storage)!) : shared,
      );
      writes.forEach((storage, i) => mark(frame.cellOf(storage), inherited[i]));
      if (inherited.every(hasFailed)) return;
    }
    if (refusal) return this.#fail(label, writes, refusal, frame);
    this.#copyBases(step, frame);
    const obstacle = obstacleTo(step, entry.task, frame);
    if (obstacle) return this.#computeRemainder(entry, obstacle, frame);
    if (frame.stream && kernel.kind === 'primitive' && PRIMITIVES[kernel.op].isRandom) {
      const task = this.#device.prepare({ ...kernel, attrs: rebased(kernel.attrs, frame.stream) }, false);
      entry = { ...entry, task };
    }
    return this.#send(entry, frame, []);
  }

  /** Decides for all the updates of an assignment at once, before the first of them is launched. */
  async decide(updates: readonly Scheduled<Launch>[], frame: Frame, refusal?: Status): Promise<Verdict> {
    const { label, assignment } = updates[0].step;
    const { guards, receipt } = assignment!;
    const all = frame.faultsOf(guards);
    let faults = all.filter(isNoNotice);
    const bases = updates.flatMap(({ step }) => [...step.bases!.values()]);
    // A variable that holds a failure is repaired by a valid new value, so we must wait to learn whether this one is
    // valid.
    const isInDoubt = faults.length > 0 && frame.faultsOf(bases).some(isNoNotice);
    if (isInDoubt || faults.length > this.#device.maxGuards) {
      this.#device.flush();
      await settle(faults);
      faults = liveFaults(faults);
    }
    if (!hasFailed(faults)) {
      for (const { step, task } of updates) refusal ??= obstacleTo(step, task, frame);
      if (refusal) faults.push(this.#faults.raise(label, refusal));
    }
    if (receipt) mark(frame.cellOf(receipt), faults);
    const notices = faults.map((cause) => ({ leftOut: { cause, isStep: receipt !== undefined } }));
    return { faults, notices: [...all.filter(({ leftOut }) => leftOut), ...notices] };
  }

  /** Updates a variable. If the new value has failed, the variable keeps its old value and its old faults. */
  update(entry: Scheduled<Launch>, frame: Frame, { faults, notices }: Verdict): Promise<void> | void {
    const isLeftOut = hasFailed(faults);
    this.#copyBases(entry.step, frame);
    for (const [storage, base] of entry.step.bases!)
      mark(frame.cellOf(storage), isLeftOut ? [...frame.faultsOf([base]), ...notices] : notices);
    if (isLeftOut) return;
    return this.#send(
      entry,
      frame,
      faults.flatMap(({ open }) => open?.check ?? []),
    );
  }

  async #computeRemainder(entry: Scheduled<Launch>, obstacle: Status, frame: Frame): Promise<void> {
    const { step, task: planned } = entry;
    const isMissing = (storage: Storage): boolean => Boolean(frame.memoryOf(storage).failure);
    const isOpen = (storage: Storage): boolean => !hasFailed(frame.cellOf(storage).faults);
    const kernel =
      step.writes.some((storage) => isOpen(storage) && !isMissing(storage)) &&
      remainderOf(step.kernel, isMissing);
    const task = kernel && this.#device.prepare(kernel, false);
    if (task) await this.#device.ready([task]);
    // The segment's memory is already allocated, so the new kernel must fit in the scratch of the planned one.
    const fits = ({ bytes }: Storage, i: number): boolean =>
      bytes <= planned.scratch[i]?.bytes && !isMissing(planned.scratch[i]);
    const runs = task && !task.failure && task.scratch.every(fits);
    const lost = step.writes.filter((storage) => isOpen(storage) && (!runs || isMissing(storage)));
    if (lost.length > 0) this.#fail(step.label, lost, obstacle, frame);
    for (const storage of constantOf(step) === undefined ? [] : lost.filter(isMissing)) {
      frame.memoryOf(storage).unfilled = constantOf(step);
      this.hasUnfilled = true;
    }
    if (!runs) return;
    task.scratch.forEach((storage, i) => frame.bind(storage, frame.cellOf(planned.scratch[i])));
    await this.#send({ ...entry, task }, frame, []);
  }

  async #send(
    { step, task, signal }: Scheduled<Launch>,
    frame: Frame,
    guards: readonly Check[],
  ): Promise<void> {
    const { aborts, timings } = this.#supervision;
    for (let piece = 0; piece < (task.pieceCount ?? 1); piece++) {
      if (piece > 0) {
        this.#device.flush();
        await this.#device.ready([]);
        if (!step.assignment && aborts.fired.has(frame.signal ?? signal))
          return this.#fail(step.label, step.writes, ABORTED, frame);
      }
      const launch = (): void => {
        const check = this.#device.launch(task, frame.memoryOf, guards, piece);
        const watched = check ? [this.#faults.watch(step.label, check)] : [];
        for (const storage of step.writes) mark(frame.cellOf(storage), watched);
      };
      if (timings) timings.push(await timeKernel(this.#device, step, launch));
      else launch();
    }
  }

  #copyBases({ bases }: Launch, { memoryOf }: Frame): void {
    for (const [storage, base] of bases ?? []) {
      const [from, to] = [memoryOf(base), memoryOf(storage)];
      if (from !== to && !from.failure && !to.failure) this.#device.copy(from, to, storage.bytes);
    }
  }

  #fail(label: string, storages: readonly Storage[], status: Status, frame: Frame): void {
    const fault = this.#faults.raise(label, status);
    for (const storage of storages) mark(frame.cellOf(storage), [fault]);
  }
}
