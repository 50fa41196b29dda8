// A node's attributes. Plain data is copied and frozen. Constants, variables and functions are kept by reference.

import { isTyped } from '../core/values.js';
import { isPlainObject, recordOf } from '../protocol/fields.js';
import { invalid } from '../protocol/status.js';

/** The arguments of an op, by name, other than its inputs. */
export type Attributes = Readonly<Record<string, unknown>>;

/** How deep attributes, and calls of functions, may nest. The limit keeps recursion over them safe. */
export const DEEPEST = 50;

/** A frozen copy of nested arrays and plain objects, with each leaf replaced. It drops undefined fields. */
export function mapData(value: unknown, replace: (leaf: unknown) => unknown, depth = 0): unknown {
  if (depth > DEEPEST)
    throw invalid(`the attributes contain themselves, or are nested more than ${DEEPEST} deep`);
  const map = (entry: unknown): unknown => mapData(entry, replace, depth + 1);
  if (Array.isArray(value)) return Object.freeze(Array.from(value, (entry) => map(entry ?? null)));
  if (!isPlainObject(value)) return replace(value);
  const fields = Object.entries(value).filter(([, entry]) => entry !== undefined);
  return Object.freeze(Object.fromEntries(fields.map(([key, entry]) => [key, map(entry)])));
}

export const frozenCopy = (attrs: unknown): Attributes =>
  mapData(recordOf('the attributes', attrs), (leaf) =>
    isTyped(leaf) ? Object.freeze(Array.from(leaf)) : leaf,
  ) as Attributes;

/** Whether it is a number, a bigint, a string, a boolean or null, or nested arrays of these. */
export const isLiteral = (value: unknown): boolean =>
  Array.isArray(value)
    ? value.every(isLiteral)
    : value === null || ['number', 'bigint', 'string', 'boolean'].includes(typeof value);
