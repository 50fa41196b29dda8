// Failures, which travel with the values that depend on them and poison nothing else.

import type { Check } from '../devices/device.js';
import { failureText } from '../protocol/label.js';
import type { Status } from '../protocol/status.js';

/** Something that went wrong, a check that may yet find that something did, or a notice of either. */
export interface Fault {
  failure?: Status;
  /** Set until the check's outcome is known. */
  open?: { readonly check: Check; readonly settled: Promise<void> };
  /** Shared by the faults that one read or `sync` reports. */
  report?: { isDue: boolean };
  /**
   * Makes this a notice that an update was left out if `cause` fails. The variable's value is sound, so a notice poisons
   * nothing. It rejects one read, and only if nothing else has reported its cause.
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
    // Whoever aborts needs no telling.
    fault.report ??= code === 'CANCELLED' ? REPORTED : this.#nextSync;
    if (fault.report.isDue && this.#unreported.size < MAX_KEPT_FAILURES) this.#unreported.add(fault);
  }
}

const leftOutBy = ({ code, message }: Status): Status => ({
  code,
  message: `${message}\nThat kept a variable from being updated. The variable has its earlier value, and can be read now`,
});

/** Whether it has failed or may fail, and no read or `sync` has told of it. */
const isNews = ({ open, failure, report }: Fault): boolean =>
  Boolean(open ?? failure) && (report?.isDue ?? true);

/** Each once, and without the checks that have passed and the notices that are no news. */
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
