// The primitives that fold axes away. Each keeps the folded axes, with size 1.

import { DTYPES, isReal, type DType } from '../dtype.js';
import { keepAsOnes, type Spec } from '../shape.js';
import { invalid, show } from '../status.js';
import { family, isOwnArithmetic, only } from './record.js';

export interface Folding {
  /** In rising order. */
  readonly axes: readonly number[];
}

const toValue = ([x]: readonly Spec[], { axes }: Folding): Spec => ({
  dtype: x.dtype,
  shape: keepAsOnes(x.shape, axes),
});

function toIndex([x]: readonly Spec[], { axes }: Folding): Spec {
  if (axes.some((axis) => x.shape[axis] === 0)) {
    throw invalid(`axis ${axes.join()} of shape ${show(x.shape)} is empty, so no index can be given`);
  }
  return { dtype: 'int32', shape: keepAsOnes(x.shape, axes) };
}

const isOrdered = (dtype: DType): boolean => isOwnArithmetic(dtype) && isReal(dtype);

export const reductionPrimitives = family({
  Sum: { shape: toValue, takes: isOwnArithmetic },
  Prod: { shape: toValue, takes: isOwnArithmetic, valueIfEmpty: () => 1 },
  Max: { shape: toValue, takes: isOrdered, valueIfEmpty: (dtype) => DTYPES[dtype].lowest },
  Min: { shape: toValue, takes: isOrdered, valueIfEmpty: (dtype) => DTYPES[dtype].highest },
  ArgMax: { shape: toIndex, takes: only('float32', 'int32') },
  ArgMin: { shape: toIndex, takes: only('float32', 'int32') },
});

/** The elementwise primitive that each fold of values joins two of them with. */
export const FOLDED_WITH = { Sum: 'Add', Prod: 'Mul', Max: 'Maximum', Min: 'Minimum' } as const;

export type ReductionOp = keyof typeof reductionPrimitives;

export const isReduction = (op: string): op is ReductionOp => op in reductionPrimitives;
