// The time and the bytes of each kernel.

import { connect } from '../core/engine.js';
import { checking } from '../core/naming-errors.js';
import { outsideTraces } from '../core/tracing.js';
import { checkFunction } from '../protocol/arguments.js';
import type { KernelTiming } from '../protocol/monitoring.js';
import { GradwireError } from '../protocol/status.js';

/** All runs of one kernel for one op. */
export interface KernelTotal extends Omit<KernelTiming, 'start' | 'byTimestamps'> {
  readonly runs: number;
}

export interface Profile<Result> {
  /** What the function gave. */
  readonly result: Result;
  /** In the order in which they ran. Each piece of a kernel that was split is one entry. */
  readonly kernels: readonly KernelTiming[];
  /** The longest first. */
  readonly totals: readonly KernelTotal[];
  /** The kernels as JSON in the Trace Event Format, which Perfetto opens. */
  trace(): string;
}

function totalsOf(kernels: readonly KernelTiming[]): KernelTotal[] {
  const totals = new Map<string, KernelTotal>();
  for (const { op, kernel, device, milliseconds, bytesRead, bytesWritten } of kernels) {
    const key = JSON.stringify([op, kernel, device]);
    const before = totals.get(key) ?? { runs: 0, milliseconds: 0, bytesRead: 0, bytesWritten: 0 };
    totals.set(key, {
      ...{ op, kernel, device },
      runs: before.runs + 1,
      milliseconds: before.milliseconds + milliseconds,
      bytesRead: before.bytesRead + bytesRead,
      bytesWritten: before.bytesWritten + bytesWritten,
    });
  }
  return [...totals.values()].sort((a, b) => b.milliseconds - a.milliseconds);
}

function traceOf(kernels: readonly KernelTiming[]): string {
  const devices = [...new Set(kernels.map(({ device }) => device))];
  const titles = devices.map((name, i) => ({
    ph: 'M',
    name: 'thread_name',
    pid: 1,
    tid: i + 1,
    args: { name },
  }));
  let end = 0;
  const slices = kernels.map(({ op, kernel, device, start, milliseconds, bytesRead, bytesWritten }) => {
    // A GPU's clock is coarser than the worker's, and slices that overlap would be dropped.
    const ts = Math.max(Math.round((start - kernels[0].start) * 1000), end);
    const dur = Math.max(Math.round(milliseconds * 1000), 1);
    end = ts + dur;
    const args = { kernel, bytesRead, bytesWritten };
    return { ph: 'X', name: op, cat: kernel, pid: 1, tid: devices.indexOf(device) + 1, ts, dur, args };
  });
  const process = { ph: 'M', name: 'process_name', pid: 1, args: { name: 'Gradwire' } };
  return JSON.stringify({ traceEvents: [process, ...titles, ...slices], displayTimeUnit: 'ms' });
}

let isTaking = false;

async function take<Result>(fn: () => Result): Promise<Profile<Awaited<Result>>> {
  checking('profile', () => {
    checkFunction(fn);
    if (isTaking) throw new GradwireError('FAILED_PRECONDITION', 'another profile is being taken');
  });
  const connection = connect();
  const setTiming = (isOn: boolean): Promise<KernelTiming[]> =>
    connection.ask((engine) => engine.profile(isOn));
  isTaking = true;
  try {
    await connection.sync();
    await setTiming(true);
    const result = await fn();
    await connection.sync();
    const kernels = await setTiming(false);
    return { result, kernels, totals: totalsOf(kernels), trace: () => traceOf(kernels) };
  } catch (error) {
    await setTiming(false).catch(() => {});
    throw error;
  } finally {
    isTaking = false;
  }
}

/**
 * Times every kernel that runs while `fn` does, which may be async. It calls `sync` before and after. Kernels run one at
 * a time meanwhile, so the whole takes longer than it otherwise would.
 */
export function profile<Result>(fn: () => Result): Promise<Profile<Awaited<Result>>> {
  return outsideTraces('profile', () => take(fn));
}
