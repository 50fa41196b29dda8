// The `metrics` namespace. Each gives the mean over a batch, as a loss does, and any loss serves as a metric too.

import { integerOf, optionsOf } from '../core/arguments.js';
import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { wholeNumbers } from './whole-numbers.js';

function labelsAndScores(targets: TensorLike, outputs: TensorLike): [Tensor, Tensor] {
  const [wanted, scores] = [asTensor(targets), checkRank('the scores', asFloat(outputs), 1, Infinity)];
  if (scores.shape.at(-1) === 1)
    throw invalid('with one score in a row, it is always the best. Use binaryAccuracy');
  if (sameShape(wanted.shape, scores.shape)) return [wanted.argMax(-1), scores];
  if (sameShape(wanted.shape, scores.shape.slice(0, -1))) return [wholeNumbers(wanted), scores];
  throw invalid(
    `scores of shape ${show(scores.shape)} need labels of shape ${show(scores.shape.slice(0, -1))}, not ${show(wanted.shape)}`,
  );
}

/** The share of rows whose best score is the target's. The targets are labels, or probabilities. */
export const accuracy = op('accuracy', (targets: TensorLike, scores: TensorLike): Tensor => {
  const [labels, rows] = labelsAndScores(targets, scores);
  return rows.argMax(-1).equal(labels).mean();
});

/** The share of rows in which fewer than `k` scores are above the target's. The default is 5. */
export const topKAccuracy = op(
  'topKAccuracy',
  (targets: TensorLike, scores: TensorLike, options?: { readonly k?: number }): Tensor => {
    const { k = 5 } = optionsOf(options, ['k']);
    const [labels, rows] = labelsAndScores(targets, scores);
    const own = rows.gather(labels, -1, labels.rank);
    return rows
      .greater(own.expandDims(-1))
      .sum(-1)
      .less(integerOf('k', k, 1))
      .logicalAnd(own.isNaN().logicalNot())
      .mean();
  },
);

/** The share of logits that are above 0 just where the target is above a half. */
export const binaryAccuracy = op('binaryAccuracy', (targets: TensorLike, logits: TensorLike): Tensor => {
  const [wanted, scores] = [asFloat(targets), asFloat(logits)];
  if (!sameShape(wanted.shape, scores.shape))
    throw invalid(`the targets have shape ${show(wanted.shape)}, but the logits ${show(scores.shape)}`);
  return scores.greater(0).equal(wanted.greater(0.5)).mean();
});
