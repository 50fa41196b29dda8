// Lists the live tensors by where they were made.

import { callSite, type CallSite } from '../core/call-site.js';
import { context } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import type { Handle } from '../core/handle.js';
import { watchers } from '../core/watchers.js';
import { bytesOf } from '../protocol/shape.js';

/** The live values that one op made at one place. */
export interface Leak extends CallSite {
  readonly op: string;
  readonly count: number;
  readonly bytes: number;
}

export interface TensorTracker {
  /** Those made since the tracking began that are still alive, the most bytes first. Variables are left out. */
  report(): Leak[];
  dispose(): void;
  [Symbol.dispose](): void;
}

interface Birth extends CallSite {
  readonly op: string;
  /** Weak, so that tracking keeps nothing from the collector. */
  readonly handle: WeakRef<Handle>;
}

const trackers = new Set<Set<Birth>>();

function forget(birth: Birth): void {
  for (const births of trackers) births.delete(birth);
}

function note(handle: Handle): void {
  const birth = { ...callSite(), op: context.label ?? 'an op', handle: new WeakRef(handle) };
  for (const births of trackers) births.add(birth);
  (handle.onRelease ??= []).push(() => forget(birth));
}

function reportOf(births: Set<Birth>): Leak[] {
  const leaks = new Map<string, Leak>();
  for (const birth of births) {
    const { op, site, stack } = birth;
    const handle = birth.handle.deref();
    if (!handle || handle.device.hasEnded) forget(birth);
    else if (!handle.variable) {
      const key = `${op} ${site}`;
      const { count = 0, bytes = 0 } = leaks.get(key) ?? {};
      leaks.set(key, { op, site, stack, count: count + 1, bytes: bytes + bytesOf(handle) });
    }
  }
  return [...leaks.values()].sort((a, b) => b.bytes - a.bytes);
}

/** Notes where each tensor is made from now on. That takes a stack trace for each, which slows ops many times over. */
export function trackTensors(): TensorTracker {
  const births = new Set<Birth>();
  trackers.add(births);
  watchers.made = note;
  const dispose = (): void => {
    trackers.delete(births);
    if (trackers.size === 0) watchers.made = undefined;
  };
  return { report: () => reportOf(births), dispose, [DISPOSE]: dispose };
}
