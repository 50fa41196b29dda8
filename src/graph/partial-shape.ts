// Shapes of which only a part is known.

import { integersOf, listOf } from '../protocol/arguments.js';
import type { DType } from '../protocol/dtype.js';
import type { Field } from '../protocol/fields.js';
import { checkLimits, type Shape, type Spec } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';

/** A size of -1 is unknown. With `null`, so is the rank. */
export type PartialShape = readonly number[] | null;

export interface PartialSpec {
  readonly dtype: DType;
  readonly shape: PartialShape;
}

export const UNKNOWN = -1;

export const isKnown = (spec: PartialSpec): spec is Spec => spec.shape?.includes(UNKNOWN) === false;

export const showShape = (shape: PartialShape): string =>
  shape ? `[${shape.map((size) => (size === UNKNOWN ? '?' : size)).join(', ')}]` : 'of unknown rank';

export const showSpec = ({ dtype, shape }: PartialSpec): string => `${dtype} ${showShape(shape)}`;

export const knownSizes = (shape: Shape): number[] => shape.filter((size) => size !== UNKNOWN);

/** Takes `null` for an unknown size too, as TensorFlow.js writes it. */
export function partialShapeOf(value: unknown): PartialShape {
  if (value == null) return null;
  const sizes = listOf('the shape', value as (number | null)[]).map((size) => size ?? UNKNOWN);
  const shape = integersOf('the shape', sizes, UNKNOWN);
  checkLimits(shape.map((size) => Math.max(size, 0)));
  return Object.freeze(shape);
}

export const sizesAgree = (a: number, b: number): boolean => a === b || a === UNKNOWN || b === UNKNOWN;

/** Whether some tensor has both shapes. */
export const shapesAgree = (a: PartialShape, b: PartialShape): boolean =>
  !a || !b || (a.length === b.length && a.every((size, axis) => sizesAgree(size, b[axis])));

export const specsAgree = (a: PartialSpec, b: PartialSpec): boolean =>
  a.dtype === b.dtype && shapesAgree(a.shape, b.shape);

/** All that is known of a tensor that has both shapes. */
export function merge(a: PartialShape, b: PartialShape): PartialShape {
  if (!shapesAgree(a, b)) throw invalid(`shapes ${showShape(a)} and ${showShape(b)} conflict`);
  return a && b ? a.map((size, axis) => Math.max(size, b[axis])) : (a ?? b);
}

/** All that is known of a tensor that has either shape. */
export const either = (a: PartialShape, b: PartialShape): PartialShape =>
  a && b && a.length === b.length ? a.map((size, axis) => (size === b[axis] ? size : UNKNOWN)) : null;

export function broadcast(a: PartialShape, b: PartialShape): PartialShape {
  if (!a || !b) return null;
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  return long.map((size, axis) => {
    const other = short[axis - long.length + short.length] ?? 1;
    if (size === 1 || other === 1) return size * other;
    if (sizesAgree(size, other)) return Math.max(size, other);
    throw invalid(`shapes ${showShape(a)} and ${showShape(b)} do not broadcast`);
  });
}

/** Throws unless `given` and `wanted` have the same length and dtypes, and shapes that agree. */
export function checkSpecs(
  noun: string,
  given: readonly PartialSpec[],
  wanted: readonly PartialSpec[],
): void {
  if (given.length !== wanted.length)
    throw invalid(`the number of ${noun}s must be ${wanted.length}, not ${given.length}`);
  const odd = given.findIndex((spec, i) => !specsAgree(spec, wanted[i]));
  if (odd >= 0) throw invalid(`${noun} ${odd} must be ${showSpec(wanted[odd])}, not ${showSpec(given[odd])}`);
}

/** Checks an attribute or a stored field. */
export const partialShape: Field<PartialShape> = (_, value) => partialShapeOf(value);
