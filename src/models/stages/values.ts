// A value between two stages of a run. It is plain data around tensors, so `jit` takes it as an argument or a result.

import { mapLeaves } from '../../core/nested.js';
import { Tensor } from '../../core/tensor.js';
import type { PartialSpec } from '../../graph/partial-shape.js';
import type { DType } from '../../protocol/dtype.js';
import type { Spec } from '../../protocol/shape.js';
import { TensorList } from '../ops/tensor-list.js';
import type { Scalar } from '../shapes/arithmetic.js';
import { exactValues, tensorWith } from '../shapes/known.js';

/** Its values are on the page, so they are part of a stage's signature. */
export interface Known extends Spec {
  readonly values: readonly Scalar[];
}

export interface Listed {
  /** That of the list's token. */
  readonly dtype: DType;
  readonly element: PartialSpec;
  readonly contents: Tensor | readonly (Staged | undefined)[];
}

export type Staged = Tensor | Known | Listed;

export const isKnown = (value: Staged): value is Known => !(value instanceof Tensor) && 'values' in value;

export function staged(x: Tensor): Staged {
  const [{ dtype, shape }, list] = [x, TensorList.behind(x)];
  if (list) {
    const { element, contents } = list;
    return {
      dtype,
      element,
      contents: contents instanceof Tensor ? contents : contents.map((item) => item && staged(item)),
    };
  }
  const values = exactValues(x);
  return values ? { dtype, shape, values } : x;
}

export function restored(value: Staged): Tensor {
  if (value instanceof Tensor) return value;
  if (isKnown(value)) return tensorWith(value.values, value.dtype, value.shape);
  const { dtype, element, contents } = value;
  const list =
    contents instanceof Tensor
      ? TensorList.of(contents)
      : TensorList.ofItems(
          element,
          contents.map((item) => item && restored(item)),
        );
  return list.tokenOf(dtype);
}

/** The same values, for another owner. */
export const shared = <T>(values: T): T =>
  mapLeaves(values, (leaf) => (leaf instanceof Tensor ? new Tensor(leaf.handle) : leaf)) as T;
