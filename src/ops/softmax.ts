// Softmax and its cross-entropy.

import { op } from '../core/op.js';
import { asFloat, asIndices, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, mul, neg, sub } from './arithmetic.js';
import { stopGradient } from './identity.js';
import { oneHot } from './indexing.js';
import { equal, isInf, logicalAnd } from './logic.js';
import { exp, log } from './math.js';
import { max, sum } from './reductions.js';
import { where } from './selection.js';
import { expandDims, moveAxis } from './shapes.js';

const throughSoftmax = (dy: Tensor, y: Tensor): Tensor => mul(sub(dy, sum(mul(dy, y), -1, true)), y);

const Softmax = primitive('Softmax', {
  saves: 'outputs',
  gradient: (dy, _, { y }) => [throughSoftmax(dy, y)],
});

const LogSoftmax = primitive('LogSoftmax', {
  composite([x]) {
    const shifted = sub(x, stopGradient(max(x, -1, true)));
    return sub(shifted, log(sum(exp(shifted), -1, true)));
  },
  saves: 'outputs',
  gradient: (dy, _, { y }) => [sub(dy, mul(sum(dy, -1, true), exp(y)))],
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
  (labels: TensorLike, logits: TensorLike): Tensor => {
    const [wanted, predicted] = [asFloat(labels), logSoftmax(logits)];
    if (!sameShape(wanted.shape, predicted.shape)) {
      throw invalid(`the labels have shape ${show(wanted.shape)}, but the logits ${show(predicted.shape)}`);
    }
    // A class that is masked out and not wanted adds 0, not 0 times infinity.
    const isRuledOut = logicalAnd(isInf(predicted), equal(wanted, 0));
    return neg(sum(mul(wanted, where(isRuledOut, 0, predicted)), -1));
  },
);
