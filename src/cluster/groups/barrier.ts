// A barrier as write-once keys: its terms, an arrival for each participant, and the outcome, which all then share.

import { errorOf, GradwireError, show, type Status } from '../../protocol/status.js';
import type { Store } from './store.js';

export interface Terms {
  /** Sorted. */
  readonly participants: readonly string[];
  readonly timeout: number;
}

/** Null if it was passed. */
type Outcome = Status | null;

export const segment = (name: string): string => `${encodeURIComponent(name)}/`;

export class Barrier {
  readonly #store: Store;
  readonly #root: string;
  readonly #title: string;
  /** Those who have been in the group while this client waited. */
  readonly #seen = new Set<string>();

  constructor(store: Store, root: string, id: string) {
    [this.#store, this.#root, this.#title] = [store, root + segment(id), `the barrier ${show(id)}`];
  }

  /** Gives the terms of the first arrival. Every client times them itself, so no clocks need agree. */
  async arrive(name: string, own: Terms, members: readonly string[] | undefined): Promise<Terms> {
    const first = await this.#store.insert(`${this.#root}terms/`, JSON.stringify(own));
    const terms = first ? (JSON.parse(first) as Terms) : own;
    const stranger = own.participants.find((each) => members && !members.includes(each));
    const problem =
      (stranger !== undefined && `names ${show(stranger)}, who is no member`) ||
      (!own.participants.includes(name) && `was entered by ${show(name)}, who is no participant`) ||
      (JSON.stringify(own.participants) !== JSON.stringify(terms.participants) &&
        `was given both ${show(terms.participants)} and ${show(own.participants)} as participants`);
    if (problem) await this.#fail('INVALID_ARGUMENT', problem);
    else await this.#store.insert(`${this.#root}arrived/${segment(name)}`, '');
    return terms;
  }

  /** Gives true once it is passed, and throws once it has failed. `present` has the segments of the living members. */
  async check(
    { participants, timeout }: Terms,
    present: ReadonlySet<string>,
    isLate: boolean,
  ): Promise<true | undefined> {
    const keys = await this.#store.list(this.#root);
    const missing = participants.filter((name) => !keys.has(`${this.#root}arrived/${segment(name)}`));
    const gone = participants.find((name) => this.#seen.has(name) && !present.has(segment(name)));
    for (const name of participants) if (present.has(segment(name))) this.#seen.add(name);

    const known = keys.get(`${this.#root}outcome/`);
    let outcome: Outcome;
    if (known) outcome = JSON.parse(known) as Outcome;
    else if (missing.length === 0) outcome = await this.#settle(null);
    else if (gone !== undefined)
      outcome = await this.#fail('INTERNAL', `lost ${show(gone)}, who left the group`);
    else if (isLate)
      outcome = await this.#fail('DEADLINE_EXCEEDED', `waited ${timeout} ms for ${show(missing)}`);
    else return undefined;
    if (outcome) throw errorOf(outcome);
    return true;
  }

  async cancel(): Promise<void> {
    const outcome = await this.#fail('CANCELLED', 'was cancelled');
    if (outcome?.code !== 'CANCELLED')
      throw new GradwireError('FAILED_PRECONDITION', `${this.#title} has ended already`);
  }

  #fail(code: Status['code'], problem: string): Promise<Outcome> {
    return this.#settle({ code, message: `${this.#title} ${problem}` });
  }

  /** The first outcome stands. */
  async #settle(outcome: Outcome): Promise<Outcome> {
    const earlier = await this.#store.insert(`${this.#root}outcome/`, JSON.stringify(outcome));
    return earlier ? (JSON.parse(earlier) as Outcome) : outcome;
  }
}
