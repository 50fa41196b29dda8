// The `losses` namespace. Each gives the mean over a batch, and never broadcasts its targets.

import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, widened, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { isScoring } from '../ops/counting.js';
import {
  absoluteDifference,
  huberLoss,
  meanSquaredError as squaredError,
  sigmoidCrossEntropy,
  softmaxCrossEntropy,
} from '../ops/losses.js';
import { where } from '../ops/selection.js';
import { sparseSoftmaxCrossEntropyWithLogits } from '../ops/softmax.js';
import { optionsOf, shareOf, type NoOptions } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { countedMean, labelsFor, type IgnoreOptions } from './labels.js';
import { lossesInParts, projections } from './projections.js';

export const meanSquaredError = op(
  'meanSquaredError',
  (targets: TensorLike, predictions: TensorLike, options?: NoOptions): Tensor => {
    optionsOf(options, []);
    return squaredError(targets, predictions);
  },
);

export const meanAbsoluteError = op(
  'meanAbsoluteError',
  (targets: TensorLike, predictions: TensorLike, options?: NoOptions): Tensor => {
    optionsOf(options, []);
    return absoluteDifference(targets, predictions);
  },
);

/** Half the squared error up to `delta`, which is 1 by default, and a straight line beyond. */
export const huber = op(
  'huber',
  (targets: TensorLike, predictions: TensorLike, options?: { readonly delta?: number }): Tensor =>
    huberLoss(targets, predictions, undefined, optionsOf(options, ['delta']).delta),
);

export interface SmoothingOptions {
  /** The share of each target that is spread over all classes. */
  readonly labelSmoothing?: number;
}

/** For classes that do not exclude each other. It takes logits, so the model must not end in a sigmoid. */
export const binaryCrossEntropy = op(
  'binaryCrossEntropy',
  (targets: TensorLike, logits: TensorLike, options?: SmoothingOptions): Tensor =>
    sigmoidCrossEntropy(targets, logits, undefined, optionsOf(options, ['labelSmoothing']).labelSmoothing),
);

export interface LabelOptions extends SmoothingOptions, IgnoreOptions {}

/**
 * The targets are a label for each row of the logits, or probabilities of the logits' shape.
 * It takes logits, so the model must not end in a softmax.
 */
export const crossEntropy = op(
  'crossEntropy',
  (targets: TensorLike, logits: TensorLike, options?: LabelOptions): Tensor => {
    const { labelSmoothing = 0, ...given } = optionsOf(options, ['labelSmoothing', 'ignoreLabel']);
    const [wanted, scores] = [asTensor(targets), checkRank('the logits', asFloat(logits), 1, Infinity)];
    const projection = projections.get(scores.handle);
    if (scores.shape.at(-1) === 1)
      throw invalid('with one logit in a row, the loss is always 0. Use binaryCrossEntropy');
    if (sameShape(wanted.shape, scores.shape) && given.ignoreLabel === undefined)
      return softmaxCrossEntropy(targets, scores, undefined, labelSmoothing);
    const { ignoreLabel = projection?.ignoreLabel } = given;
    const { labels, isCounted } = labelsFor(wanted, scores, 'logits', ignoreLabel);
    // A step of `fit` is traced, so logits that nothing uses are never computed.
    if (projection && labelSmoothing === 0 && isScoring())
      return countedMean(
        lossesInParts(labels, new Tensor(projection.features), projection, ignoreLabel),
        isCounted,
      );
    // The sum over a batch could overflow a float16.
    const each = widened(sparseSoftmaxCrossEntropyWithLogits(labels, scores, { ignoreLabel }));
    const meanOf = (rows: Tensor): Tensor => asTensor(countedMean(rows, isCounted), scores.dtype);
    if (shareOf('labelSmoothing', labelSmoothing) === 0) return meanOf(each);
    // An infinity in an ignored row would make its gradient NaN, even if its loss were dropped afterwards.
    const finite = isCounted ? where(isCounted.expandDims(-1), scores, 0) : scores;
    return meanOf(
      each.mul(1 - labelSmoothing).sub(widened(finite).logSoftmax().mean(-1).mul(labelSmoothing)),
    );
  },
);

/**
 * `crossEntropy` of the logits `features @ weightsᵀ`, which are never all held, in the backward pass either. `weights` is
 * [classes, width], and may be quantised. The loss is float32 for halves too.
 */
export const linearCrossEntropy = op(
  'linearCrossEntropy',
  (targets: TensorLike, features: TensorLike, weights: TensorLike, options?: IgnoreOptions): Tensor => {
    const { ignoreLabel } = optionsOf(options, ['ignoreLabel']);
    const [rows, matrix] = [
      checkRank('the features', asFloat(features), 2, Infinity),
      checkRank('the weights', asFloat(weights), 2),
    ];
    if (rows.shape.at(-1) !== matrix.shape[1])
      throw invalid(
        `features of shape ${show(rows.shape)} need weights of shape [classes, ${rows.shape.at(-1)}], not ${show(matrix.shape)}`,
      );
    const { labels, isCounted } = labelsFor(asTensor(targets), rows, 'features', ignoreLabel);
    const project = (part: Tensor): Tensor => widened(part).matMul(matrix, false, true);
    return countedMean(
      lossesInParts(labels, rows, { classes: matrix.shape[0], project }, ignoreLabel),
      isCounted,
    );
  },
);
