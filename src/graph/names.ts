// The names of nodes.

import { invalid, show } from '../protocol/status.js';

/** `name:1` is the second output of the node `name`. */
export const OUTPUT_SUFFIX = /:(\d+)$/;

export const quoted = (name: string): string => JSON.stringify(name);

export function nameOf(value: unknown, noun = 'a name'): string {
  if (typeof value === 'string' && value !== '' && !OUTPUT_SUFFIX.test(value)) return value;
  throw invalid(
    `${noun} must be a string that is not empty and does not end as "x:0" does, not ${show(value)}`,
  );
}

/** Finds free names by adding `_1`, `_2` and so on. It remembers the last suffix of each name, so it never starts again. */
export class Namer {
  readonly #next = new Map<string, number>();
  readonly #isTaken: (name: string) => boolean;
  readonly #first: number;

  constructor(isTaken: (name: string) => boolean, first = 1) {
    this.#isTaken = isTaken;
    this.#first = first;
  }

  unique(wanted: string): string {
    const base = wanted.replace(OUTPUT_SUFFIX, '_$1');
    let [name, suffix] = [base, this.#next.get(base) ?? this.#first];
    while (this.#isTaken(name)) name = `${base}_${suffix++}`;
    if (name !== base) this.#next.set(base, suffix);
    return name;
  }
}
