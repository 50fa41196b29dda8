// Takes nested arguments and results apart, and says in a string how they were nested.

import { invalid } from '../protocol/status.js';

const DEEPEST = 100;

const ids = new WeakMap<object, number>();
const symbols: symbol[] = [];
let nextId = 0;

/** The same for equal primitives and for one object, and for nothing else. */
export function identityOf(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'symbol')
    return `symbol ${symbols.includes(value) ? symbols.indexOf(value) : symbols.push(value) - 1}`;
  if (Object(value) !== value)
    return Object.is(value, -0) ? '-0' : `${String(value)}${typeof value === 'bigint' ? 'n' : ''}`;
  if (!ids.has(value as object)) ids.set(value as object, nextId++);
  return `#${ids.get(value as object)}`;
}

/** An instance of a class is a leaf, since a copy of its fields would not behave as it does. */
function isPlain(value: unknown): value is Record<string, unknown> {
  if (Object.prototype.toString.call(value) !== '[object Object]') return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

type Rebuild = (next: () => unknown) => unknown;

export class Nesting {
  readonly leaves: unknown[] = [];
  /** The arrays, objects and Maps, with `describe`'s text for each leaf. */
  text = '';
  readonly #build: Rebuild;
  readonly #describe: (leaf: unknown) => string;
  readonly #isSorted: boolean;

  /** Where only the names of an object's fields matter, and not their order, it `isSorted`. */
  constructor(value: unknown, describe: (leaf: unknown) => string = () => '*', isSorted = false) {
    this.#describe = describe;
    this.#isSorted = isSorted;
    this.#build = this.#visit(value, 0);
  }

  /** The same nesting of other leaves. */
  with(leaves: readonly unknown[]): unknown {
    let next = 0;
    return this.#build(() => leaves[next++]);
  }

  #visit(value: unknown, depth: number): Rebuild {
    if (depth > DEEPEST)
      throw invalid(`the values contain themselves, or are nested more than ${DEEPEST} deep`);
    if (Array.isArray(value)) {
      this.text += '[';
      const items = Array.from(value, (item, i) => this.#visitAfter(i > 0 ? ', ' : '', item, depth));
      this.text += ']';
      return (next) => items.map((item) => item(next));
    }
    const isMap = value instanceof Map;
    if (!isMap && !isPlain(value)) {
      this.leaves.push(value);
      this.text += this.#describe(value);
      return (next) => next();
    }
    const given: [unknown, unknown][] = isMap ? [...value] : Object.entries(value);
    const named = given.map(([key, entry]) => ({ key, entry, name: identityOf(key) }));
    if (this.#isSorted) named.sort((a, b) => (a.name < b.name ? -1 : 1));
    this.text += isMap ? 'Map {' : '{';
    const entries = named.map(
      ({ key, entry, name }, i) =>
        [key, this.#visitAfter(`${i > 0 ? ', ' : ''}${name}: `, entry, depth)] as const,
    );
    this.text += '}';
    const keys = given.map(([key]) => key);
    return (next) => {
      const built = new Map(entries.map(([key, entry]) => [key, entry(next)]));
      const ordered = keys.map((key) => [key, built.get(key)] as const);
      return isMap ? new Map(ordered) : Object.fromEntries(ordered);
    };
  }

  #visitAfter(text: string, value: unknown, depth: number): Rebuild {
    this.text += text;
    return this.#visit(value, depth + 1);
  }
}
