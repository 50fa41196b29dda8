// The `losses` namespace. Labels and predictions must have one shape; weights broadcast to it.

import { op } from '../core/op.js';
import { checkReal, roundedOnce, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, oneOf, shareOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { relu, softplus } from './activations.js';
import { add, div, divNoNan, mul, neg, square, squaredDifference, sub } from './arithmetic.js';
import { noteCount } from './counting.js';
import { equal, isFinite, isInf, lessEqual, logicalAnd, logicalOr, notEqual } from './logic.js';
import { Reduction } from './loss-reduction.js';
import { abs, log } from './math.js';
import { sum } from './reductions.js';
import { where } from './selection.js';
import { broadcastTo } from './shapes.js';
import { softmaxCrossEntropyWithLogits } from './softmax.js';

function comparing(
  labels: TensorLike,
  predictions: TensorLike,
  loss: (wanted: Tensor, given: Tensor) => Tensor,
): Tensor {
  return roundedOnce([labels, predictions], (wanted, given) => {
    if (sameShape(wanted.shape, given.shape)) return loss(checkReal(wanted), given);
    throw invalid(`the labels have shape ${show(wanted.shape)}, but the predictions ${show(given.shape)}`);
  });
}

/** Weights losses and folds them. By default it divides their sum by the count of weights that are not 0. */
export const computeWeightedLoss = op(
  'computeWeightedLoss',
  (
    losses: TensorLike,
    weights?: TensorLike,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
  ): Tensor =>
    roundedOnce(weights === undefined ? [losses] : [losses, weights], (each, given?: Tensor) => {
      const spread = given && broadcastTo(given, each.shape);
      // A loss with no weight adds 0, not 0 times infinity.
      const weighted = spread
        ? mul(where(logicalOr(notEqual(spread, 0), isFinite(each)), each, 0), spread)
        : each;
      if (oneOf('the reduction', reduction, Object.values(Reduction)) === Reduction.NONE) return weighted;
      if (reduction === Reduction.SUM) return sum(weighted);
      if (!spread) return div(sum(weighted), Math.max(noteCount(each.size), 1));
      return divNoNan(
        sum(weighted),
        noteCount(sum(reduction === Reduction.MEAN ? spread : notEqual(spread, 0))),
      );
    }),
);

/** `|labels - predictions|`. */
export const absoluteDifference = op(
  'absoluteDifference',
  (labels: TensorLike, predictions: TensorLike, weights?: TensorLike, reduction?: Reduction): Tensor =>
    comparing(labels, predictions, (wanted, given) =>
      computeWeightedLoss(abs(sub(wanted, given)), weights, reduction),
    ),
);

/** `(labels - predictions) ** 2`. */
export const meanSquaredError = op(
  'meanSquaredError',
  (labels: TensorLike, predictions: TensorLike, weights?: TensorLike, reduction?: Reduction): Tensor =>
    comparing(labels, predictions, (wanted, given) =>
      computeWeightedLoss(squaredDifference(wanted, given), weights, reduction),
    ),
);

/** One less the dot product along `axis`, for vectors of length 1. */
export const cosineDistance = op(
  'cosineDistance',
  (
    labels: TensorLike,
    predictions: TensorLike,
    axis: number,
    weights?: TensorLike,
    reduction?: Reduction,
  ): Tensor =>
    comparing(labels, predictions, (wanted, given) =>
      computeWeightedLoss(sub(1, sum(mul(wanted, given), axis, true)), weights, reduction),
    ),
);

/** The hinge loss, for labels of 0 and 1. */
export const hingeLoss = op(
  'hingeLoss',
  (labels: TensorLike, predictions: TensorLike, weights?: TensorLike, reduction?: Reduction): Tensor =>
    comparing(labels, predictions, (wanted, given) => {
      return computeWeightedLoss(relu(sub(1, mul(sub(mul(wanted, 2), 1), given))), weights, reduction);
    }),
);

/** Half the squared error up to `delta`, and a straight line beyond. */
export const huberLoss = op(
  'huberLoss',
  (
    labels: TensorLike,
    predictions: TensorLike,
    weights?: TensorLike,
    delta: number = 1,
    reduction?: Reduction,
  ): Tensor =>
    comparing(labels, predictions, (wanted, given) => {
      const error = sub(wanted, given);
      const isNear = lessEqual(abs(error), finiteOf('delta', delta));
      const losses = where(isNear, mul(square(error), 0.5), mul(sub(abs(error), delta / 2), delta));
      return computeWeightedLoss(losses, weights, reduction);
    }),
);

/** The cross-entropy of predicted probabilities, with `epsilon` added before each logarithm. */
export const logLoss = op(
  'logLoss',
  (
    labels: TensorLike,
    predictions: TensorLike,
    weights?: TensorLike,
    epsilon: number = 1e-7,
    reduction?: Reduction,
  ): Tensor =>
    comparing(labels, predictions, (wanted, given) => {
      const term = (share: Tensor, chance: Tensor): Tensor =>
        mul(share, log(add(chance, finiteOf('epsilon', epsilon))));
      return computeWeightedLoss(
        neg(add(term(wanted, given), term(sub(1, wanted), sub(1, given)))),
        weights,
        reduction,
      );
    }),
);

function smoothed(labels: Tensor, smoothing: number, classes: number): Tensor {
  return shareOf('labelSmoothing', smoothing) > 0
    ? add(mul(labels, 1 - smoothing), smoothing / classes)
    : labels;
}

/** The cross-entropy of `sigmoid(logits)`, for classes that do not exclude each other. */
export const sigmoidCrossEntropy = op(
  'sigmoidCrossEntropy',
  (
    multiClassLabels: TensorLike,
    logits: TensorLike,
    weights?: TensorLike,
    labelSmoothing: number = 0,
    reduction?: Reduction,
  ): Tensor =>
    comparing(multiClassLabels, logits, (labels, given) => {
      const wanted = smoothed(labels, labelSmoothing, 2);
      // An infinite logit on the right side adds 0, not 0 times infinity.
      const term = (share: Tensor, loss: Tensor): Tensor =>
        mul(share, where(logicalAnd(equal(share, 0), isInf(loss)), 0, loss));
      // Both terms are smooth and positive, so the gradient is right at 0 and nothing cancels far from it.
      const losses = add(term(wanted, softplus(neg(given))), term(sub(1, wanted), softplus(given)));
      return computeWeightedLoss(losses, weights, reduction);
    }),
);

/** The cross-entropy of `softmax(logits)` along the last axis. */
export const softmaxCrossEntropy = op(
  'softmaxCrossEntropy',
  (
    onehotLabels: TensorLike,
    logits: TensorLike,
    weights?: TensorLike,
    labelSmoothing: number = 0,
    reduction?: Reduction,
  ): Tensor =>
    comparing(onehotLabels, logits, (labels, given) => {
      const wanted = smoothed(labels, labelSmoothing, labels.shape.at(-1)!);
      return computeWeightedLoss(softmaxCrossEntropyWithLogits(wanted, given), weights, reduction);
    }),
);
