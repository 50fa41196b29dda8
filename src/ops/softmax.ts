// Softmax and its cross-entropy.

import { op } from '../core/op.js';
import { asFloat, asIndices, asTensor, roundedOnce, widened, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, div, mul, neg, sub } from './arithmetic.js';
import { checkedIndices } from './checks.js';
import { gather } from './gather.js';
import { stopGradient } from './identity.js';
import { oneHot } from './indexing.js';
import { equal, isInf, logicalAnd, notEqual } from './logic.js';
import { exp, log } from './math.js';
import { max, sum } from './reductions.js';
import { where } from './selection.js';
import { expandDims, moveAxis } from './shapes.js';

const throughSoftmax = (dy: Tensor, y: Tensor): Tensor => mul(sub(dy, sum(mul(dy, y), -1, true)), y);

const belowLargest = (x: Tensor): Tensor => sub(x, stopGradient(max(x, -1, true)));

const Softmax = primitive('Softmax', {
  composite([x]) {
    const weights = exp(belowLargest(x));
    return div(weights, sum(weights, -1, true));
  },
  saves: 'outputs',
  gradient: (dy, _, { y }) => [throughSoftmax(widened(dy), y)],
});

const LogSoftmax = primitive('LogSoftmax', {
  composite([x]) {
    const shifted = belowLargest(x);
    return sub(shifted, log(sum(exp(shifted), -1, true)));
  },
  saves: 'outputs',
  gradient: (dy, _, { y }) => [sub(dy, mul(sum(widened(dy), -1, true), exp(widened(y))))],
});

/** Turns scores into probabilities along an axis. */
export const softmax = op('softmax', (logits: TensorLike, axis: number = -1): Tensor =>
  moveAxis(Softmax([moveAxis(asFloat(logits), axis, -1)]), -1, axis),
);

/** `log(softmax(logits))`, without underflow. */
export const logSoftmax = op('logSoftmax', (logits: TensorLike, axis: number = -1): Tensor =>
  moveAxis(LogSoftmax([moveAxis(asFloat(logits), axis, -1)]), -1, axis),
);

const CrossEntropy = primitive('CrossEntropy', {
  composite([logits, labels], { ignoreLabel }) {
    const classes = logits.shape.at(-1)!;
    const counts = asTensor(ignoreLabel === undefined || notEqual(labels, ignoreLabel));
    const checked = checkedIndices(where(counts, labels, 0), classes, 'the label', `${classes} classes`);
    const logs = logSoftmax(where(expandDims(counts, -1), logits, 0));
    return where(counts, neg(gather(logs, checked, -1, labels.rank)), 0);
  },
  saves: 'outputs',
  gradient(dy, [, labels], { outputs: [, slope], dys: [, dSlope], attrs: { ignoreLabel } }) {
    const ofLoss = mul(expandDims(dy, -1), slope);
    if (!dSlope) return [ofLoss];
    // The slope is the softmax less the label's one, so a second derivative goes through it.
    const counted = ignoreLabel === undefined ? labels : where(equal(labels, ignoreLabel), -1, labels);
    return [add(ofLoss, throughSoftmax(dSlope, add(slope, oneHot(counted, slope.shape.at(-1)!))))];
  },
});

export interface CrossEntropyOptions {
  /** A label, such as that of padding, whose rows have no loss and no gradient. */
  readonly ignoreLabel?: number;
}

/** Each row's cross-entropy between its class index and the softmax of its logits, in one kernel. */
export const sparseSoftmaxCrossEntropyWithLogits = op(
  'sparseSoftmaxCrossEntropyWithLogits',
  (labels: TensorLike, logits: TensorLike, options?: CrossEntropyOptions): Tensor => {
    const { ignoreLabel } = optionsOf(options, ['ignoreLabel']);
    if (ignoreLabel !== undefined) integerOf('ignoreLabel', ignoreLabel);
    return CrossEntropy([asFloat(logits), asIndices(labels, 'labels')], { ignoreLabel });
  },
);

/** Each row's cross-entropy between its probabilities and the softmax of its logits. */
export const softmaxCrossEntropyWithLogits = op(
  'softmaxCrossEntropyWithLogits',
  (labels: TensorLike, logits: TensorLike): Tensor =>
    roundedOnce([labels, logits], (wanted, given) => {
      const predicted = logSoftmax(given);
      if (!sameShape(wanted.shape, predicted.shape)) {
        throw invalid(`the labels have shape ${show(wanted.shape)}, but the logits ${show(predicted.shape)}`);
      }
      // A class that is masked out and not wanted adds 0, not 0 times infinity.
      const isRuledOut = logicalAnd(isInf(predicted), equal(wanted, 0));
      return neg(sum(mul(wanted, where(isRuledOut, 0, predicted)), -1));
    }),
);
