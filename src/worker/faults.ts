// Failures, which travel with the values that depend on them and poison nothing else.

import type { Status } from '../protocol/status.js';
import type { Check } from './device.js';

/** Something that went wrong, or a check that may yet find that something did. */
export interface Fault {
  failure?: Status;
  /** Set until the check's outcome is known. */
  open?: { readonly check: Check; readonly settled: Promise<void> };
}

/** One failure is enough to reject a read. A few more are kept, so that reading one value reports them all. */
const MAX_KEPT_FAILURES = 16;

export class Faults {
  readonly #unreported = new Set<Fault>();

  raise(label: string, status: Status): Fault {
    const fault = {};
    this.#fail(fault, label, status);
    return fault;
  }

  watch(label: string, check: Check): Fault {
    const settled = check.outcome.then((status) => {
      fault.open = undefined;
      if (status) this.#fail(fault, label, status);
    });
    const fault: Fault = { open: { check, settled } };
    return fault;
  }

  /** Waits for the checks among `faults`, and gives the first failure. All of them then count as reported. */
  async report(faults: readonly Fault[]): Promise<Status | undefined> {
    await settle(faults);
    for (const fault of faults) this.#unreported.delete(fault);
    return faults.find((fault) => fault.failure)?.failure;
  }

  reportUnread(): Promise<Status | undefined> {
    return this.report([...this.#unreported]);
  }

  #fail(fault: Fault, label: string, { code, message }: Status): void {
    fault.failure = { code, message: `${label}: ${message}` };
    // Whoever aborts needs no telling.
    if (code !== 'CANCELLED' && this.#unreported.size < MAX_KEPT_FAILURES) this.#unreported.add(fault);
  }
}

/** Each once, and without the checks that have passed. */
export function liveFaults(faults: readonly Fault[]): Fault[] {
  let failures = 0;
  return [...new Set(faults)].filter(
    (fault) => fault.open || (fault.failure && ++failures <= MAX_KEPT_FAILURES),
  );
}

export const hasFailed = (faults: readonly Fault[]): boolean => faults.some((fault) => fault.failure);

export async function settle(faults: readonly Fault[]): Promise<void> {
  for (const fault of faults) await fault.open?.settled;
}
