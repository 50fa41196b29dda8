// Late failures. Each is attached to the values that depend on it, and other values stay usable.

import type { Check } from '../devices/device.js';
import { failureText } from '../protocol/label.js';
import type { Status } from '../protocol/status.js';

/** A failure, a check on the device whose outcome is not known yet, or a notice that an assignment was skipped. */
export interface Fault {
  failure?: Status;
  /** Set until the check's outcome is known. */
  open?: { readonly check: Check; readonly settled: Promise<void> };
  /** Shared by the faults that one read or `sync` reports. */
  report?: { isDue: boolean };
  /**
   * Makes this a notice that an update was skipped if `cause` fails. The variable keeps a valid value, so it stays
   * usable. The notice rejects one read, and only if nothing else has reported its cause.
   */
  readonly leftOut?: { readonly cause: Fault; readonly isStep: boolean };
}

/** The notices that a read reports: none, those of optimizers' steps, or those of every assignment. */
export type Reports = 'none' | 'steps' | 'all';

/** One failure is enough to reject a read. A few more are kept, so that reading one value reports them all. */
const MAX_KEPT_FAILURES = 16;

const REPORTED = { isDue: false };

export class Faults {
  readonly #unreported = new Set<Fault>();
  #nextSync = { isDue: true };
  /** While this is set, each new fault is added to it. */
  listed?: Fault[];

  raise(label: string, status: Status): Fault {
    const fault = {};
    this.listed?.push(fault);
    this.#fail(fault, label, status);
    return fault;
  }

  watch(label: string, check: Check): Fault {
    const settled = check.outcome.then((status) => {
      fault.open = undefined;
      if (status) this.#fail(fault, label, status);
    });
    const fault: Fault = { open: { check, settled } };
    this.listed?.push(fault);
    return fault;
  }

  /** For the faults of work that was done ahead and was not needed. */
  dismiss(faults: readonly Fault[]): void {
    for (const fault of faults) {
      fault.report = REPORTED;
      this.#unreported.delete(fault);
    }
  }

  /** Waits for the checks among `faults`, and gives the first failure. All of them count as reported from the call on. */
  async report(faults: readonly Fault[], reports: Reports): Promise<Status | undefined> {
    const own = faults.filter(({ leftOut }) => !leftOut);
    const noticed = faults.flatMap(({ leftOut }) =>
      leftOut && isNews(leftOut.cause) && (reports === 'all' || (reports === 'steps' && leftOut.isStep))
        ? leftOut.cause
        : [],
    );
    const all = [...own, ...noticed];
    for (const fault of all) fault.report = REPORTED;
    await settle(all);
    for (const fault of all) this.#unreported.delete(fault);
    const missed = noticed.find(({ failure }) => failure)?.failure;
    return own.find(({ failure }) => failure)?.failure ?? (missed && leftOutBy(missed));
  }

  reportUnread(): Promise<Status | undefined> {
    this.#nextSync.isDue = false;
    this.#nextSync = { isDue: true };
    return this.report([...this.#unreported], 'none');
  }

  #fail(fault: Fault, label: string, { code, message }: Status): void {
    fault.failure = { code, message: failureText(label, message) };
    // The user asked for the abort, so `sync` need not report it.
    fault.report ??= code === 'CANCELLED' ? REPORTED : this.#nextSync;
    if (fault.report.isDue && this.#unreported.size < MAX_KEPT_FAILURES) this.#unreported.add(fault);
  }
}

const leftOutBy = ({ code, message }: Status): Status => ({
  code,
  message: `${message}\nThat kept a variable from being updated. The variable has its earlier value, and can be read now`,
});

/** Whether the fault has failed or still may, and no read or `sync` has reported it. */
const isNews = ({ open, failure, report }: Fault): boolean =>
  Boolean(open ?? failure) && (report?.isDue ?? true);

/** The faults without duplicates, checks that have passed, or notices whose cause has been reported. */
export function liveFaults(faults: readonly Fault[]): Fault[] {
  let [failures, notices] = [0, 0];
  return [...new Set(faults)].filter(({ open, failure, leftOut }) =>
    leftOut
      ? isNews(leftOut.cause) && (leftOut.cause.open || ++notices <= MAX_KEPT_FAILURES)
      : open || (failure && ++failures <= MAX_KEPT_FAILURES),
  );
}

export const hasFailed = (faults: readonly Fault[]): boolean => faults.some((fault) => fault.failure);

export async function settle(faults: readonly Fault[]): Promise<void> {
  for (const fault of faults) await fault.open?.settled;
}
