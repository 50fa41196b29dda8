// The shape rules of the primitives that fold axes away. Each keeps the folded axes, with size 1.

import { keepAsOnes, type Spec } from './shape.js';
import { invalid, show } from './status.js';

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

export const reductionRules = {
  Sum: toValue,
  Prod: toValue,
  Max: toValue,
  Min: toValue,
  ArgMax: toIndex,
  ArgMin: toIndex,
};

export type ReductionOp = keyof typeof reductionRules;

export const isReduction = (op: string): op is ReductionOp => op in reductionRules;
