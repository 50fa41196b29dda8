import { finiteOf } from '../core/arguments.js';
import { leavesOf, mapLeaves, type Nested } from '../core/nested.js';
import { op } from '../core/op.js';
import { Tensor } from '../core/tensor.js';
import { invalid, show } from '../protocol/status.js';

export function normLimitOf(name: string, limit: number): number {
  if (finiteOf(name, limit) <= 0) throw invalid(`${name} must be above 0, not ${limit}`);
  return limit;
}

/** Scales all gradients by one factor, so that their joint Euclidean norm is at most `limit`. A `null` stays. */
export const clipByGlobalNorm = op('clipByGlobalNorm', (gradients: unknown, limit: number): unknown => {
  normLimitOf('the limit', limit);
  const squares = leavesOf(gradients).flatMap((leaf) => {
    if (leaf !== null && !(leaf instanceof Tensor))
      throw invalid(`the gradients must be tensors, not ${show(leaf)}`);
    return leaf?.square().sum() ?? [];
  });
  if (squares.length === 0) return mapLeaves(gradients, () => null);
  const factor = squares
    .reduce((sum, each) => sum.add(each))
    .rsqrt()
    .mul(limit)
    .minimum(1);
  return mapLeaves(gradients, (leaf) => (leaf as Tensor | null)?.mul(factor) ?? null);
}) as <Gradients extends Nested<Tensor | null>>(gradients: Gradients, limit: number) => Gradients;
