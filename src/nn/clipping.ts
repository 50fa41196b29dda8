import { leavesOf, mapLeaves, type Nested } from '../core/nested.js';
import { op } from '../core/op.js';
import { asFloat, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { div, mul } from '../ops/arithmetic.js';
import { addN } from '../ops/joining.js';
import { lessEqual } from '../ops/logic.js';
import { where } from '../ops/selection.js';
import { finiteOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';

export function normLimitOf(name: string, limit: number): number {
  if (finiteOf(name, limit) <= 0) throw invalid(`${name} must be above 0, not ${limit}`);
  return limit;
}

/** Times one of these, any norm that a float can hold has a square that neither overflows nor underflows. */
const SCALES = [2 ** 80, 1, 2 ** -80];

/** A norm whose square underflows is far below any larger limit, so then the first scale is not needed. */
const TINY_LIMIT = 2 ** -30;

/** Scales all gradients by one factor, so that their joint Euclidean norm is at most `limit`. A `null` stays. */
export const clipByGlobalNorm = op('clipByGlobalNorm', (gradients: unknown, limit: number): unknown => {
  const scales = SCALES.slice(normLimitOf('the limit', limit) < TINY_LIMIT ? 0 : 1);
  const column = asFloat(scales.map((scale) => [scale]));
  // One pass over a gradient sums its squares at every scale.
  const squares = leavesOf(gradients).flatMap((leaf) => {
    if (leaf !== null && !(leaf instanceof Tensor))
      throw invalid(`the gradients must be tensors, not ${show(leaf)}`);
    return leaf?.reshape([1, leaf.size]).mul(column).square().sum(1) ?? [];
  });
  if (squares.length === 0) return mapLeaves(gradients, () => null);
  const norms = addN(squares).sqrt().unstack();
  // The largest scale at which the norm is finite is the most exact.
  const chosen = (values: readonly TensorLike[]): TensorLike =>
    values.reduceRight((smaller, value, i) => where(norms[i].isFinite(), value, smaller));
  const [norm, scale] = [chosen(norms), chosen(scales)];
  const isWithin = lessEqual(norm, mul(scale, limit));
  // The two factors are applied in turn, since their product can underflow.
  const [first, second] = [scale, div(limit, norm)].map((factor) => where(isWithin, 1, factor));
  return mapLeaves(gradients, (leaf) => (leaf as Tensor | null)?.mul(first).mul(second) ?? null);
}) as <Gradients extends Nested<Tensor | null>>(gradients: Gradients, limit: number) => Gradients;
