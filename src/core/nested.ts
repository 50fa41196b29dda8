// Finds and replaces the tensors in nested arrays, objects and Maps.

import { Tensor } from './tensor.js';

/** A value, or arrays, objects and Maps of such values. */
export type Nested<T> =
  T | readonly Nested<T>[] | ReadonlyMap<unknown, Nested<T>> | { readonly [key: string]: Nested<T> };

/** The nesting of `S`, with a `T` for each of its tensors. */
export type Mirrored<S, T> = S extends Tensor
  ? T
  : S extends ReadonlyMap<infer Key, infer Value>
    ? Map<Key, Mirrored<Value, T>>
    : { -readonly [Key in keyof S]: Mirrored<S[Key], T> };

/** Every value that can be reached and `isWanted`, once each. It does not look inside those. Cycles are harmless. */
export function findAll<T>(container: unknown, isWanted: (value: unknown) => value is T): Set<T> {
  const found = new Set<T>();
  const reached = new Set([container]);
  for (const value of reached) {
    if (isWanted(value)) found.add(value);
    else if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) {
      const entries = value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
      for (const entry of entries)
        if (typeof entry === 'object' || typeof entry === 'function') reached.add(entry);
    }
  }
  return found;
}

const isTensor = (value: unknown): value is Tensor => value instanceof Tensor;

export const tensorsIn = (container: unknown): Set<Tensor> => findAll(container, isTensor);

function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

export const isContainer = (value: unknown): boolean =>
  Array.isArray(value) || value instanceof Map || isRecord(value);

/** The same nesting with each leaf replaced. `twin` is the leaf at the same place in a second nesting. */
export function mapLeaves(
  value: unknown,
  replace: (leaf: unknown, twin: unknown) => unknown,
  twins?: unknown,
): unknown {
  const map = (entry: unknown, key: unknown): unknown => {
    const twin: unknown =
      twins instanceof Map ? twins.get(key) : (twins as Record<string, unknown>)?.[key as string];
    return mapLeaves(entry, replace, twin);
  };
  if (Array.isArray(value)) return value.map(map);
  if (value instanceof Map) return new Map([...value].map(([key, entry]) => [key, map(entry, key)]));
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, map(entry, key)]));
  return replace(value, twins);
}

export function leavesOf(value: unknown): unknown[] {
  const leaves: unknown[] = [];
  mapLeaves(value, (leaf) => leaves.push(leaf));
  return leaves;
}
