import { leavesOf, mapLeaves, type Nested } from '../core/nested.js';
import { op } from '../core/op.js';
import { asFloat, asTensor, roundedOnce, widened, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { div, mul } from '../ops/arithmetic.js';
import { addN, stack } from '../ops/joining.js';
import { lessEqual } from '../ops/logic.js';
import { where } from '../ops/selection.js';
import { finiteOf } from '../protocol/arguments.js';
import { isComplex } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
import { movedTo } from './moving.js';
import { precisionOf } from './precision.js';

export function normLimitOf(name: string, limit: number): number {
  if (finiteOf(name, limit) <= 0) throw invalid(`${name} must be above 0, not ${limit}`);
  return limit;
}

/** Times one of these, any norm that a float can hold has a square that neither overflows nor underflows. */
const SCALES = [2 ** 80, 1, 2 ** -80];

/** A norm whose square underflows is far below any larger limit, so then the first scale is not needed. */
const TINY_LIMIT = 2 ** -30;

/** Two factors that are applied in turn, since their product can underflow. */
function factorsOfFloats(sizes: readonly Tensor[], limit: number): Tensor[] {
  const scales = SCALES.slice(limit < TINY_LIMIT ? 0 : 1);
  const column = asFloat(scales.map((scale) => [scale]));
  // One pass over a gradient sums its squares at every scale.
  const squares = sizes.map((x) => x.reshape([1, x.size]).mul(column).square().sum(1));
  const norms = addN(squares).sqrt().unstack();
  // The largest scale at which the norm is finite is the most exact.
  const chosen = (values: readonly TensorLike[]): TensorLike =>
    values.reduceRight((smaller, value, i) => where(norms[i].isFinite(), value, smaller));
  const [norm, scale] = [chosen(norms), chosen(scales)];
  const isWithin = lessEqual(norm, mul(scale, limit));
  return [scale, div(limit, norm)].map((factor) => where(isWithin, 1, factor));
}

/** The same in float64. Each gradient's own norm is taken where it lies, so that only scalars go to the CPU. */
function factorsOfDoubles(sizes: readonly Tensor[], limit: number): Tensor[] {
  const normOf = (x: Tensor): Tensor => onDevice(x.handle.device, () => widened(x).norm()).cast('float64');
  const norm = normOf(stack(sizes.map(normOf)));
  const root = where(lessEqual(norm, limit), 1, div(Math.sqrt(limit), norm.sqrt()));
  return [root, root];
}

/**
 * Scales all gradients by one factor, so that their joint Euclidean norm is at most `limit`. Each keeps its dtype, and a
 * `null` stays.
 */
export const clipByGlobalNorm = op('clipByGlobalNorm', (gradients: unknown, limit: number): unknown => {
  normLimitOf('the limit', limit);
  const sizes = leavesOf(gradients).flatMap((leaf) => {
    if (leaf === null) return [];
    if (!(leaf instanceof Tensor)) throw invalid(`the gradients must be tensors, not ${show(leaf)}`);
    return isComplex(leaf.dtype) ? leaf.abs() : leaf;
  });
  if (sizes.length === 0) return mapLeaves(gradients, () => null);
  const hasDoubles = sizes.some(({ dtype }) => dtype === 'float64');
  const factors = (hasDoubles ? factorsOfDoubles : factorsOfFloats)(sizes, limit);
  const beside = (x: Tensor, factor: Tensor): Tensor =>
    hasDoubles ? movedTo(x.handle.device, asTensor(factor, precisionOf(x.dtype))) : factor;
  const scaled = (x: Tensor): Tensor => factors.reduce((y, factor) => y.mul(beside(x, factor)), x);
  return mapLeaves(gradients, (leaf) => leaf && roundedOnce([leaf as Tensor], scaled));
}) as <Gradients extends Nested<Tensor | null>>(gradients: Gradients, limit: number) => Gradients;
