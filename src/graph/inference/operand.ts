// What a shape rule sees of one of an op's tensors.

import type { DType } from '../../protocol/dtype.js';
import { MAX_RANK, type Shape, type Spec } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { merge, showShape, UNKNOWN, type PartialShape, type PartialSpec } from '../partial-shape.js';

/** Chooses the rank to assume for a tensor whose rank is unknown. The caller runs the rule again for each other choice. */
export type ChooseRank = (least: number, most: number) => number;

/**
 * A rule reads an operand's shape, and records two kinds of facts about its unknown sizes. `match` and `equate` record
 * what must be true, and the results may depend on that. `suggest` only picks a size for the example that the op is
 * checked on, where the default of 1 would not fit. An axis below 0 counts from the end.
 */
export class Operand {
  readonly dtype: DType;
  #known: PartialShape;
  readonly #suggested = new Map<number, number>();
  readonly #chooseRank: ChooseRank;

  constructor(
    /** The name of its parameter. */
    readonly name: string,
    { dtype, shape }: PartialSpec,
    chooseRank: ChooseRank,
  ) {
    this.dtype = dtype;
    this.#known = shape;
    this.#chooseRank = chooseRank;
  }

  /** The shape as far as it is known, which is `null` if the rank is not. */
  get known(): PartialShape {
    return this.#known;
  }

  /** The shape, whose rank must be in this range. */
  shape(least = 0, most = MAX_RANK): Shape {
    const shape = (this.#known ??= new Array<number>(this.#chooseRank(least, most)).fill(UNKNOWN));
    if (shape.length >= least && shape.length <= most) return shape;
    const ranks = most === least ? least : most === MAX_RANK ? `${least} or more` : `${least} to ${most}`;
    throw invalid(`${this.name} must have rank ${ranks}, but has shape ${showShape(shape)}`);
  }

  /** The shape, which must have this rank. */
  ofRank(rank: number): Shape {
    return this.shape(rank, rank);
  }

  size(axis: number): number {
    return this.shape().at(axis) ?? UNKNOWN;
  }

  /** Requires this shape, and gives all that is then known. */
  match(shape: Shape): Shape {
    return (this.#known = merge(this.#known, shape)!);
  }

  /** Has no effect on a size that is known or has a suggestion already, or if `size` is unknown or a fraction. */
  suggest(axis: number, size: number): void {
    const index = axis < 0 ? axis + this.shape().length : axis;
    if (Number.isInteger(size) && size >= 0 && !this.#suggested.has(index)) this.#suggested.set(index, size);
  }

  /** Suggests the sizes of the last axes. */
  suggestLast(sizes: Shape): void {
    sizes.forEach((size, i) => this.suggest(i - sizes.length, size));
  }

  /** Suggests 0 for every unknown size. */
  suggestEmpty(): void {
    this.suggestLast(this.shape().map(() => 0));
  }

  /** Suggests sizes that give `count` values in all. */
  suggestCount(count: number): void {
    const shape = this.shape();
    const perUnknown = shape.reduce((product, size) => product * Math.abs(size), 1);
    if (shape.includes(UNKNOWN)) this.suggest(shape.indexOf(UNKNOWN), count / perUnknown);
  }

  /** A tensor that fits what is known. If the rule never asked for an unknown rank, it is a scalar. */
  example(): Spec {
    const fill = (size: number, axis: number): number =>
      size === UNKNOWN ? (this.#suggested.get(axis) ?? 1) : size;
    return { dtype: this.dtype, shape: (this.#known ?? []).map(fill) };
  }
}

/** Requires that these axes have one size, and gives it. The op itself reports known sizes that differ. */
export function equate(...axes: (readonly [Operand, axis: number])[]): number {
  const size = Math.max(...axes.map(([operand, axis]) => operand.size(axis)));
  for (const [operand, axis] of axes)
    if (operand.size(axis) === UNKNOWN) operand.match(operand.shape().with(axis, size));
  return size;
}

/** Requires that the first `count` axes of two operands have the same sizes. */
export function equateFirst(count: number, a: Operand, b: Operand): void {
  for (const operand of [a, b]) operand.shape(count);
  for (let axis = 0; axis < count; axis++) equate([a, axis], [b, axis]);
}

/** Requires that all have one shape, and gives it. */
export function matchAll(operands: readonly Operand[]): Shape {
  const first = operands.find(({ known }) => known) ?? operands[0];
  const shape = operands.reduce((common, operand) => operand.match(common), first.shape());
  for (const operand of operands) operand.match(shape);
  return shape;
}
