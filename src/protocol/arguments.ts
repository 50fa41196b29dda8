// Checks the arguments that are not tensors. Each check returns a copy that the caller can no longer change.

import { DTYPE_NAMES, type DType } from './dtype.js';
import { checkLimits, indicesUpTo, type Shape } from './shape.js';
import { invalid, show } from './status.js';

/** One axis or several. A negative one counts from the end. */
export type Axes = number | readonly number[];

export function numberOf(name: string, value: unknown): number {
  if (typeof value !== 'number') throw invalid(`${name} must be a number, not ${show(value)}`);
  return value;
}

export function finiteOf(name: string, value: unknown): number {
  if (!Number.isFinite(value)) throw invalid(`${name} must be a finite number, not ${show(value)}`);
  return value as number;
}

export function shareOf(name: string, value: number): number {
  if (finiteOf(name, value) < 0 || value > 1) throw invalid(`${name} must be from 0 to 1, not ${value}`);
  return value;
}

export function integerOf(name: string, value: unknown, least = -Infinity): number {
  if (!Number.isInteger(value) || (value as number) < least) {
    throw invalid(
      `${name} must be a whole number${least > -Infinity ? ` from ${least} up` : ''}, not ${show(value)}`,
    );
  }
  // Adding zero turns -0 into 0.
  return (value as number) + 0;
}

export function listOf<T>(name: string, value: readonly T[], length?: number): T[] {
  if (!Array.isArray(value) && !ArrayBuffer.isView(value))
    throw invalid(`${name} must be an array, not ${show(value)}`);
  const list = Array.from<T>(value);
  if (length !== undefined && list.length !== length) {
    throw invalid(`${name} must have ${length} ${length === 1 ? 'entry' : 'entries'}, but is ${show(list)}`);
  }
  return list;
}

export function integersOf(
  name: string,
  value: readonly number[],
  least = -Infinity,
  length?: number,
): number[] {
  const list = listOf(name, value, length);
  if (list.every((each) => Number.isInteger(each) && each >= least)) return list.map((each) => each + 0);
  throw invalid(
    `${name} must hold whole numbers${least > -Infinity ? ` from ${least} up` : ''}, but is ${show(list)}`,
  );
}

/** A list of `length` whole numbers, for which a single one may stand. */
export function repeated(
  name: string,
  value: number | readonly number[],
  length: number,
  least: number,
): number[] {
  if (typeof value === 'object') return integersOf(name, value, least, length);
  return new Array<number>(length).fill(integerOf(name, value, least));
}

/** For each of `count` axes, how much goes before and after it. */
export const marginsOf = (name: string, given: readonly (readonly number[])[], count?: number): number[][] =>
  listOf(name, given, count).map((pair) => integersOf(`each pair of ${name}`, pair, 0, 2));

export function shapeOf(value: Shape): Shape {
  const shape = integersOf('the shape', value, 0);
  checkLimits(shape);
  return shape;
}

export function axisOf(axis: number, rank: number): number {
  if (integerOf('the axis', axis) < -rank || axis >= rank)
    throw invalid(`axis ${axis} is out of range for rank ${rank}`);
  return axis < 0 ? axis + rank : axis + 0;
}

/** In the given order. Leaving them out means all. */
export function axesOf(axes: Axes | undefined, rank: number): number[] {
  if (axes === undefined) return indicesUpTo(rank);
  if (typeof axes !== 'object') return [axisOf(axes, rank)];
  const list = listOf('the axes', axes).map((axis) => axisOf(axis, rank));
  if (new Set(list).size < list.length) throw invalid(`the axes ${show(axes)} name one axis twice`);
  return list;
}

export function oneOf<const T>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  if (choices.length === 0) throw invalid(`it does not take ${name} such as ${show(value)}`);
  throw invalid(
    `${name} must be one of ${choices.map((choice) => show(choice)).join(', ')}, not ${show(value)}`,
  );
}

export const dtypeOf = (value: unknown): DType => oneOf('the dtype', value, DTYPE_NAMES);

/** For a function whose siblings take options, so that one given to it by mistake is refused. */
export type NoOptions = Record<string, never>;

/** Drops the options that are null, so that they take their defaults, and refuses a misspelt one. */
export function optionsOf<T extends object>(
  given: T | undefined | null,
  names: readonly (keyof T)[],
): Partial<T> {
  if (given == null) return {};
  if (typeof given !== 'object' || Array.isArray(given))
    throw invalid(`the options must be an object, not ${show(given)}`);
  const entries = Object.entries(given).filter(([, value]) => value != null);
  for (const [name] of entries) oneOf('an option', name, names);
  return Object.fromEntries(entries) as Partial<T>;
}

/** The same, where a number or a list stands for the first option. */
export const optionsOr = <T extends object>(
  given: T | Axes | undefined,
  names: readonly (keyof T)[],
): Partial<T> =>
  optionsOf((typeof given === 'number' || Array.isArray(given) ? { [names[0]]: given } : given) as T, names);

export function checkFunction(value: unknown): void {
  if (typeof value !== 'function') throw invalid(`expected a function, not ${show(value)}`);
}

export function checkSignal(signal: AbortSignal): void {
  if (typeof signal?.addEventListener !== 'function')
    throw invalid(`signal must be an AbortSignal, not ${show(signal)}`);
}

/** Scopes and tapes end when their function returns, so they would miss all that follows an `await`. */
export function checkSynchronous<T>(name: string, result: T): T {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return result;
  // What is left of the function will fail too, and that would hide this error.
  Promise.resolve(result).catch(() => {});
  throw invalid(
    `${name}: the function returned a promise. Return tensors, and await their values outside it`,
  );
}
