// The cross-entropy of logits that are a projection of features, computed a few rows at a time. Over a large vocabulary the
// logits are the largest tensor of a training step, and this way they are never all held.

import { recompute } from '../autodiff/recompute.js';
import type { Handle } from '../core/handle.js';
import { widened } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { concat } from '../ops/joining.js';
import { sparseSoftmaxCrossEntropyWithLogits } from '../ops/softmax.js';

/** 64 MiB of logits. With fewer rows at a time, reading the weights again would take much of the time. */
const LOGITS_AT_A_TIME = 2 ** 24;

export interface Projection {
  readonly classes: number;
  /** Gives the logits of rows of features. */
  readonly project: (features: Tensor) => Tensor;
}

/** What a language model says of the logits that it gave. */
export const projections = new WeakMap<
  Handle,
  Projection & { readonly features: Handle; readonly ignoreLabel: number }
>();

/** The loss of each label. */
export function lossesInParts(
  labels: Tensor,
  features: Tensor,
  { classes, project }: Projection,
  ignoreLabel?: number,
): Tensor {
  const lossesOf = (rows: Tensor, own: Tensor): Tensor =>
    widened(sparseSoftmaxCrossEntropyWithLogits(own, project(rows), { ignoreLabel }));
  const parts = Math.min(Math.ceil((labels.size * classes) / LOGITS_AT_A_TIME), labels.size);
  if (parts <= 1) return lossesOf(features, labels);
  const sizes = Array.from({ length: parts }, (_, i) => Math.floor((labels.size + i) / parts));
  const [rows, own] = [features.reshape([labels.size, -1]), labels.flatten()].map((x) => x.split(sizes));
  return concat(rows.map((part, i) => recompute(lossesOf)(part, own[i]))).reshape(labels.shape);
}
