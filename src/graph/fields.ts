// Checks of single fields, from which those of attributes and of the JSON are put together.

import { dtypeOf, integerOf, oneOf, shapeOf } from '../core/arguments.js';
import { INT32_MAX, type DType } from '../protocol/dtype.js';
import type { Pair } from '../protocol/kernels.js';
import type { Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { fieldsOf, recordOf, type Field, type Fields } from './attributes.js';
import { partialShapeOf, type PartialShape } from './partial-shape.js';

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
export const shape: Field<Shape> = (name, value) => shapeOf(list(count)(name, value));
export const partialShape: Field<PartialShape> = (_, value) => partialShapeOf(value);

/** A place in the random stream. Many runs must be able to add it up exactly. */
export const draw = whole(0, 2 ** 40);

/** Any 32 bits. */
export const word = whole(-(2 ** 31), 2 ** 32 - 1);

export const stream = record<Stream>({ key: optional(pair(word)), call: draw });
