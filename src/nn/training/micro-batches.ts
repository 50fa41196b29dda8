// Runs a batch in parts, so that a step holds the activations of only one, and gives the scores of the whole.

import { leavesOf, mapLeaves } from '../../core/nested.js';
import type { Tensor } from '../../core/tensor.js';
import { add } from '../../ops/arithmetic.js';
import { weightedMeans } from '../weighted-means.js';
import type { Tensors } from './data.js';
import type { Score } from './pass.js';

const sizeOf = (batch: Tensors): number => (leavesOf(batch)[0] as Tensor).shape[0];

export function microBatchesOf(batch: Tensors, size = Infinity): Tensors[] {
  const count = sizeOf(batch);
  if (count <= size) return [batch];
  return Array.from(
    { length: Math.ceil(count / size) },
    (_, i) =>
      mapLeaves(batch, (all) => (all as Tensor).slice(i * size, Math.min(size, count - i * size))) as Tensors,
  );
}

/** A part weighs as much as its objective counted, such as the labels that are not ignored, or else as its examples. */
export const weightOf = ({ count }: Score, part: Tensors): number | Tensor => count ?? sizeOf(part);

/** `scores` has a list for each part. */
export function joinedScores(scores: readonly Score[][], parts: readonly Tensors[]): Score[] {
  if (parts.length === 1) return scores[0];
  return scores[0].map((_, objective) => {
    const weights = scores.map((own, i) => weightOf(own[objective], parts[i]));
    const [mean] = weightedMeans(scores.map((own, i) => () => [[own[objective].mean], weights[i]]));
    return { mean: mean!, count: weights.reduce((total, weight) => add(total, weight)) };
  });
}
