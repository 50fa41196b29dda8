// Checks of data that came from a file or over a network. Each gives the checked value, or throws with the field's name.

import { dtypeOf, integerOf, oneOf, shapeOf } from './arguments.js';
import { INT32_MAX, type DType } from './dtype.js';
import type { Pair } from './primitives/kernels.js';
import { QUANTIZATIONS, type Quantization } from './quantization.js';
import type { Shape } from './shape.js';
import { invalid, show } from './status.js';
import type { Stream } from './stream.js';

type PlainObject = Readonly<Record<string, unknown>>;

export function isPlainObject(value: unknown): value is PlainObject {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function recordOf(name: string, value: unknown): PlainObject {
  if (isPlainObject(value)) return value;
  throw invalid(`${name} must be an object, not ${show(value)}`);
}

/** Checks one field, and gives its value. One that was left out comes as undefined. */
export type Field<T> = (name: string, value: never) => T;

export type Fields<T> = { readonly [Name in keyof T]-?: Field<T[Name]> };

export function checkFieldNames(given: PlainObject, names: readonly string[], noun = 'attribute'): void {
  const odd = Object.keys(given).find((name) => !names.includes(name));
  if (odd === undefined) return;
  throw invalid(`there is no ${noun} ${show(odd)}${names.length > 0 ? `, only ${names.join(', ')}` : ''}`);
}

/** The checked fields of an object that has no others. */
export function fieldsOf<T>(given: PlainObject, fields: Fields<T>, noun?: string): T {
  checkFieldNames(given, Object.keys(fields), noun);
  const checks = Object.entries<Field<unknown>>(fields);
  return Object.fromEntries(checks.map(([name, check]) => [name, check(name, given[name] as never)])) as T;
}

export const optional =
  <T, Default = undefined>(check: Field<T>, otherwise?: Default): Field<T | Default> =>
  (name, value) =>
    value === undefined ? (otherwise as Default) : check(name, value);

export const list =
  <T>(check: Field<T>): Field<readonly T[]> =>
  (name, value: unknown) => {
    if (!Array.isArray(value)) throw invalid(`${name} must be an array, not ${show(value)}`);
    return value.map((entry) => check(`each of ${name}`, entry as never));
  };

export const pair =
  (check: Field<number>): Field<Pair> =>
  (name, value) => {
    const entries = list(check)(name, value);
    if (entries.length !== 2) throw invalid(`${name} must have 2 entries, but is ${show(entries)}`);
    return entries as Pair;
  };

export const record =
  <T>(fields: Fields<T>): Field<T> =>
  (name, value) =>
    fieldsOf(recordOf(name, value), fields, 'field');

export const instance =
  <T>(kind: abstract new (...args: never) => T, noun: string): Field<T> =>
  (name, value: unknown) => {
    if (value instanceof kind) return value;
    throw invalid(`${name} must be ${noun}, not ${show(value)}`);
  };

export const whole =
  (least: number, most = INT32_MAX): Field<number> =>
  (name, value: number) => {
    if (integerOf(name, value, least) > most) throw invalid(`${name} must be at most ${most}, not ${value}`);
    return value + 0;
  };

export const count = whole(0);

/** One that is left out is false. */
export const flag: Field<boolean> = (name, value) => oneOf(name, value ?? false, [true, false]);

export const text: Field<string> = (name, value: unknown) => {
  if (typeof value === 'string') return value;
  throw invalid(`${name} must be a string, not ${show(value)}`);
};

export const dtype: Field<DType> = (_, value) => dtypeOf(value);
export const quantization: Field<Quantization> = (name, value) =>
  oneOf(name, value, Object.keys(QUANTIZATIONS) as Quantization[]);
export const shape: Field<Shape> = (name, value) => shapeOf(list(count)(name, value));

/** A place in the random stream. Many runs must be able to add it up exactly. */
export const draw = whole(0, 2 ** 40);

/** Any 32 bits. */
export const word = whole(-(2 ** 31), 2 ** 32 - 1);

export const stream = record<Stream>({ key: optional(pair(word)), call: draw });
