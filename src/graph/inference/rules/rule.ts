// What a shape rule is, and arithmetic on sizes that may be unknown.

import { PRIMITIVES, type Attrs, type Op } from '../../../protocol/primitives/index.js';
import { sizeOf, type Shape, type Spec } from '../../../protocol/shape.js';
import { UNKNOWN, type PartialShape } from '../../partial-shape.js';
import type { Operand } from '../operand.js';

/**
 * Derives the shape of each of an op's results. A single shape stands for all of them. It gets the tensors that were
 * given, in order, and every argument by name.
 *
 * It may throw only if no sizes fit. If some do, its example must fit too: see `Operand`. It need not repeat the op's
 * own checks of known sizes, dtypes and attributes.
 */
export type Rule<Args = never> = (operands: readonly Operand[], args: Args) => PartialShape[];

/** Rules by the names of their ops. A key may hold several names, with spaces between them. */
export type Rules = Readonly<Record<string, Rule>>;

export const plus = (size: number, more: number): number => (size === UNKNOWN ? UNKNOWN : size + more);

export const times = (...sizes: number[]): number =>
  sizes.includes(0) ? 0 : sizes.includes(UNKNOWN) ? UNKNOWN : sizeOf(sizes);

export const over = (size: number, divisor: number): number =>
  size === UNKNOWN || divisor === UNKNOWN ? UNKNOWN : size / divisor;

/** Asks a primitive's own shape rule. That must only move sizes around, so that an unknown one passes through. */
export function byPrimitive<O extends Op>(op: O, x: Operand, attrs: Attrs<O>): Shape[] {
  const results: Spec | Spec[] = PRIMITIVES[op].shape([{ dtype: x.dtype, shape: x.shape() }], attrs as never);
  return [results].flat().map(({ shape }) => shape);
}
