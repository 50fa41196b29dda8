// The `metrics` namespace. Each gives the mean over a batch, as a loss does, and any loss serves as a metric too.

import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { checkedIndices } from '../ops/checks.js';
import { where } from '../ops/selection.js';
import { integerOf, optionsOf, type NoOptions } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { countedMean, labelsFor, type IgnoreOptions } from './labels.js';

/** The share of the counted rows that `isRight` accepts. A row that holds a NaN is never right. */
function shareOfRows(
  targets: TensorLike,
  outputs: TensorLike,
  ignoreLabel: number | undefined,
  isRight: (labels: Tensor, scores: Tensor) => Tensor,
): Tensor {
  const [wanted, scores] = [asTensor(targets), checkRank('the scores', asFloat(outputs), 1, Infinity)];
  const classes = scores.shape.at(-1)!;
  if (classes === 1) throw invalid('with one score in a row, it is always the best. Use binaryAccuracy');
  const areProbabilities = sameShape(wanted.shape, scores.shape) && ignoreLabel === undefined;
  const { labels, isCounted } = labelsFor(
    areProbabilities ? wanted.argMax(-1) : wanted,
    scores,
    'scores',
    ignoreLabel,
  );
  const checked = checkedIndices(
    isCounted ? where(isCounted, labels, 0) : labels,
    classes,
    'the label',
    `${classes} classes`,
  );
  const hasNan = (areProbabilities ? scores.isNaN().logicalOr(wanted.isNaN()) : scores.isNaN()).any(-1);
  return countedMean(isRight(checked, scores).logicalAnd(hasNan.logicalNot()).toFloat(), isCounted);
}

/** The share of rows whose best score is the target's. The targets are labels, or probabilities. */
export const accuracy = op(
  'accuracy',
  (targets: TensorLike, scores: TensorLike, options?: IgnoreOptions): Tensor =>
    shareOfRows(targets, scores, optionsOf(options, ['ignoreLabel']).ignoreLabel, (labels, rows) =>
      rows.argMax(-1).equal(labels),
    ),
);

/** The share of rows in which fewer than `k` scores are above the target's. The default is 5. */
export const topKAccuracy = op(
  'topKAccuracy',
  (targets: TensorLike, scores: TensorLike, options?: IgnoreOptions & { readonly k?: number }): Tensor => {
    const { k = 5, ignoreLabel } = optionsOf(options, ['k', 'ignoreLabel']);
    return shareOfRows(targets, scores, ignoreLabel, (labels, rows) =>
      rows
        .greater(rows.gather(labels, -1, labels.rank).expandDims(-1))
        .sum(-1)
        .less(integerOf('k', k, 1)),
    );
  },
);

/** The share of logits that are above 0 just where the target is above a half. A NaN is never right. */
export const binaryAccuracy = op(
  'binaryAccuracy',
  (targets: TensorLike, logits: TensorLike, options?: NoOptions): Tensor => {
    optionsOf(options, []);
    const [wanted, scores] = [asFloat(targets), asFloat(logits)];
    if (!sameShape(wanted.shape, scores.shape))
      throw invalid(`the targets have shape ${show(wanted.shape)}, but the logits ${show(scores.shape)}`);
    const hasNan = scores.isNaN().logicalOr(wanted.isNaN());
    return countedMean(scores.greater(0).equal(wanted.greater(0.5)).logicalAnd(hasNan.logicalNot()));
  },
);
