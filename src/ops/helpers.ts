// Small ops of TensorFlow.js that belong to no family.

import { op } from '../core/op.js';
import { asFloat, asIndices, asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf, listOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { checkedCondition } from './checks.js';

/** The same tensor, if it has this shape. A size of `null` allows any. */
export const ensureShape = op('ensureShape', (x: TensorLike, shape: readonly (number | null)[]): Tensor => {
  const [value, sizes] = [asTensor(x), listOf('the shape', shape)];
  if (
    sameShape(
      sizes.map((size, axis) => size ?? value.shape[axis]),
      value.shape,
    )
  )
    return value;
  throw invalid(`the shape must be ${show(sizes)}, but is ${show(value.shape)}`);
});

/** The shape that two shapes broadcast to, all as int32 vectors. */
export const broadcastArgs = op('broadcastArgs', (s0: TensorLike, s1: TensorLike): Tensor => {
  const shapes = [s0, s1].map((shape, i) => checkRank(`s${i}`, asIndices(shape, 'sizes'), 1));
  const rank = Math.max(...shapes.map(({ size }) => size));
  const [a, b] = shapes.map((shape) => shape.pad([[rank - shape.size, 0]], 1));
  const fits = a.equal(b).logicalOr(a.equal(1)).logicalOr(b.equal(1));
  return b.where(a.equal(1), a).add(checkedCondition(fits, 'the shapes do not broadcast'));
});

/** Moves `v` towards `x` by `1 - decay`. With `zeroDebias`, the default, it makes up for a start at zero, and needs the `step` from 1. */
export const movingAverage = op(
  'movingAverage',
  (
    v: TensorLike,
    x: TensorLike,
    decay: TensorLike,
    step?: TensorLike,
    zeroDebias: boolean = true,
  ): Tensor => {
    const average = asFloat(v);
    const kept = asTensor(decay, average.dtype);
    const change = ensureShape(x, average.shape).sub(average).mul(kept.neg().add(1));
    if (zeroDebias && step === undefined) throw invalid('zeroDebias needs the step');
    return average.add(zeroDebias ? change.div(kept.pow(step!).neg().add(1)) : change);
  },
);

const inTopK = op('inTopKAsync', (predictions: TensorLike, targets: TensorLike, k: number = 1): Tensor => {
  const scores = checkRank('the predictions', asFloat(predictions), 2, Infinity);
  const labels = ensureShape(asIndices(targets, 'targets'), scores.shape.slice(0, -1));
  const own = scores.gather(labels, -1, labels.rank);
  return scores
    .greater(own.expandDims(-1))
    .sum(-1)
    .less(integerOf('k', k, 1))
    .logicalAnd(scores.isNaN().any(-1).logicalNot());
});

/** Whether each target's prediction is among the `k` largest of its row. A tie counts as among them. */
export const inTopKAsync = async (
  predictions: TensorLike,
  targets: TensorLike,
  k?: number | null,
): Promise<Tensor> => inTopK(predictions, targets, k);
