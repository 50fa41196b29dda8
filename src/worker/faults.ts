// Tracks which storages a failure has reached, so that it poisons only what depends on it.

import type { Status } from '../protocol/status.js';
import type { Check } from './device.js';
import type { Storage } from './plan.js';

/** Something that went wrong, or a check that may yet find that something did. */
export interface Fault {
  failure?: Status;
  /** Set until the check's outcome is known. */
  open?: { readonly check: Check; readonly settled: Promise<void> };
}

/** One failure is enough to reject a read. A few more are kept, so that reading one value reports them all. */
const MAX_KEPT_FAILURES = 16;

export class Faults {
  private readonly reached = new WeakMap<Storage, readonly Fault[]>();
  private readonly unreported = new Set<Fault>();

  raise(label: string, status: Status): Fault {
    const fault = {};
    this.fail(fault, label, status);
    return fault;
  }

  watch(label: string, check: Check): Fault {
    const settled = check.outcome.then((status) => {
      fault.open = undefined;
      if (status) this.fail(fault, label, status);
    });
    const fault: Fault = { open: { check, settled } };
    return fault;
  }

  /** The failures and open checks that these storages depend on. */
  of(storages: readonly Storage[]): Fault[] {
    const faults = new Set<Fault>();
    for (const storage of storages) for (const fault of this.reached.get(storage) ?? []) faults.add(fault);
    let failures = 0;
    return [...faults].filter((fault) => fault.open || (fault.failure && ++failures <= MAX_KEPT_FAILURES));
  }

  mark(storage: Storage, faults: readonly Fault[]): void {
    if (faults.length > 0) this.reached.set(storage, [...this.of([storage]), ...faults]);
  }

  /** Waits for the checks among `faults`, and gives the first failure. All of them then count as reported. */
  async report(faults: readonly Fault[]): Promise<Status | undefined> {
    await settle(faults);
    for (const fault of faults) this.unreported.delete(fault);
    return faults.find((fault) => fault.failure)?.failure;
  }

  reportUnread(): Promise<Status | undefined> {
    return this.report([...this.unreported]);
  }

  private fail(fault: Fault, label: string, { code, message }: Status): void {
    fault.failure = { code, message: `${label}: ${message}` };
    if (this.unreported.size < MAX_KEPT_FAILURES) this.unreported.add(fault);
  }
}

export const hasFailed = (faults: readonly Fault[]): boolean => faults.some((fault) => fault.failure);

export async function settle(faults: readonly Fault[]): Promise<void> {
  for (const fault of faults) await fault.open?.settled;
}
