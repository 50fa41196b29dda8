// Sees which fields of its arguments' class instances a function reads while it is traced. The trace holds only while those
// fields keep their values, and a change to any other field costs nothing.

import { Tensor } from '../core/tensor.js';
import type { Tracer } from '../core/tracing.js';

/** Of a longer array or Map only the length counts, so that a call does not compare a whole data set. */
const MOST_ENTRIES = 4096;

const entriesOf = (list: unknown[] | Map<unknown, unknown> | Set<unknown>): unknown[] => {
  const length = Array.isArray(list) ? list.length : list.size;
  return length > MOST_ENTRIES ? [length] : list instanceof Map ? [...list].flat() : [...list];
};

/** Runs `work` with a getter in the place of each field of `roots`, and of the objects that it reaches through them. */
export function watchingFields<T>(tracer: Tracer, roots: readonly unknown[], work: () => T): T {
  const seen = new Set<unknown>();
  const restorers: (() => void)[] = [];

  function watch(value: unknown): void {
    if (typeof value !== 'object' || !value || value instanceof Tensor || ArrayBuffer.isView(value)) return;
    if (seen.size === seen.add(value).size) return;
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      const entries = entriesOf(value);
      tracer.assume(() => {
        const now = entriesOf(value);
        return now.length === entries.length && now.every((entry, i) => Object.is(entry, entries[i]));
      });
      entries.forEach(watch);
    } else if (value !== globalThis) for (const key of Object.keys(value)) watchField(value as never, key);
  }

  function watchField(owner: Record<string, unknown>, key: string): void {
    const field = Object.getOwnPropertyDescriptor(owner, key)!;
    if (!field.configurable) return watch(field.value);
    const current = (): unknown => (field.get ? field.get.call(owner) : field.value);
    let wasRead = false;
    function get(): unknown {
      const value = current();
      if (!wasRead) tracer.assume(() => Object.is(owner[key], value));
      wasRead = true;
      watch(value);
      return value;
    }
    const set = field.writable ? (value: unknown) => void (field.value = value) : field.set;
    Object.defineProperty(owner, key, { get, set });
    restorers.push(() => {
      if (Object.getOwnPropertyDescriptor(owner, key)?.get === get) Object.defineProperty(owner, key, field);
    });
  }

  try {
    roots.forEach(watch);
    return work();
  } finally {
    for (const restore of restorers) restore();
  }
}
