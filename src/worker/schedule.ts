// Prepares a plan for running: compiles its kernels, finds each storage's last use, and cuts the steps into segments.

import { MAX_STEPS_PER_SUBMIT, type Device, type Task } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import type { Launch, Plan, Step } from './plan.js';

export interface Scheduled<S extends Step = Step> {
  readonly step: S;
  /** For a launch. */
  readonly task: Task;
  /** The storages that nothing needs after it. */
  readonly ending: Storage[];
  /** The abort signal of all that it writes. A kernel that also computes something else is never cancelled. */
  readonly signal?: number;
  /** On the first update of an assignment: all of its updates, some of which may lie in later segments. */
  updates?: Scheduled<Launch>[];
}

/** Steps that get their memory together. A step that runs routines or prints is one by itself. */
export interface Segment {
  readonly entries: Scheduled[];
  readonly tasks: Task[];
  /** Its share of what one submit should hold. Short submits leave the GPU free to draw the page in between. */
  fullness: number;
}

export interface Schedule {
  readonly segments: readonly Segment[];
  /** What is freed without being used. */
  readonly unused: readonly Storage[];
}

const NO_TASK: Task = { scratch: [], cost: 0 };

export const writesOf = (step: Step): readonly Storage[] =>
  step.kind === 'upload' ? [step.storage] : step.kind === 'print' ? [] : step.writes;

export function storagesOf(step: Step): readonly Storage[] {
  if (step.kind === 'upload') return [step.storage];
  if (step.kind === 'print') return [step.value.storage];
  return step.reads.concat(step.writes, step.kind === 'launch' && step.bases ? [...step.bases.values()] : []);
}

export function schedule({ steps, freed, fetch }: Plan, device: Device): Schedule {
  const segments: Segment[] = [];
  const lastUses = new Map<Storage, Scheduled>();
  let open: Segment | undefined;
  let updates: Scheduled<Launch>[] = [];
  for (const step of steps) {
    if (!open || open.fullness >= 1 || step.kind === 'run' || step.kind === 'print')
      segments.push((open = { entries: [], tasks: [], fullness: 0 }));
    const task =
      step.kind === 'launch' ? device.prepare(step.kernel, step.assignment !== undefined) : NO_TASK;
    const writes = writesOf(step);
    const signal = writes.reduce((common, { signal }) => (signal === common ? common : 0), writes[0]?.signal);
    const entry: Scheduled = { step, task, ending: [], signal };
    if (step.kind === 'launch' && step.assignment) {
      if (step.assignment !== updates[0]?.step.assignment) entry.updates = updates = [];
      updates.push(entry as Scheduled<Launch>);
    }
    for (const storage of storagesOf(step)) if (freed.has(storage)) lastUses.set(storage, entry);
    open.entries.push(entry);
    if (step.kind === 'launch') open.tasks.push(task);
    if (step.kind === 'run' || step.kind === 'print') {
      open = undefined;
      continue;
    }
    const bytes = writes.reduce((total, storage) => total + storage.bytes, 0);
    open.fullness += Math.max(1 / MAX_STEPS_PER_SUBMIT, bytes / device.bytesPerSubmit, task.cost);
  }
  const unused: Storage[] = [];
  for (const storage of freed)
    if (storage !== fetch?.storage) (lastUses.get(storage)?.ending ?? unused).push(storage);
  return { segments, unused };
}
