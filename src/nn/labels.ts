// What the losses and metrics over class labels share.

import type { Tensor } from '../core/tensor.js';
import { noteCount } from '../ops/counting.js';
import { where } from '../ops/selection.js';
import { integerOf } from '../protocol/arguments.js';
import { sameShape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { wholeNumbers } from './whole-numbers.js';

export interface IgnoreOptions {
  /** A label, such as that of padding, that counts neither in the sum nor in the mean's divisor. */
  readonly ignoreLabel?: number;
}

export interface Labelled {
  readonly labels: Tensor;
  /** False for the rows that are ignored. It is there only with an `ignoreLabel`. */
  readonly isCounted?: Tensor;
}

/** `noun` is what an error calls the scores. */
export function labelsFor(
  targets: Tensor,
  scores: Spec,
  noun: string,
  ignoreLabel: number | undefined,
): Labelled {
  const shape = scores.shape.slice(0, -1);
  if (!sameShape(targets.shape, shape))
    throw invalid(
      `${noun} of shape ${show(scores.shape)} need labels of shape ${show(shape)}, not ${show(targets.shape)}`,
    );
  const labels = wholeNumbers(targets);
  if (ignoreLabel === undefined) return { labels };
  return { labels, isCounted: labels.notEqual(integerOf('ignoreLabel', ignoreLabel)) };
}

/** The mean of the values that count, or 0 if none does. The others may be anything, NaN too. */
export function countedMean(values: Tensor, isCounted?: Tensor): Tensor {
  if (isCounted) return where(isCounted, values, 0).sum().divNoNan(noteCount(isCounted.sum()));
  noteCount(values.size);
  return values.mean();
}
