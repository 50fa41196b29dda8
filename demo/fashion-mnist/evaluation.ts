// What the network answers, and how well.

import * as gw from 'gradwire';
import { compute } from '../shared/compute.js';
import { batchOf, CLASSES, firstIndices, runsOf, type Examples } from './dataset.js';
import { logitsOf, type Model } from './model.js';

const BATCH_SIZE = 200;

export interface Score {
  readonly loss: number;
  readonly accuracy: number;
}

export interface Prediction {
  readonly label: number;
  readonly probability: number;
}

/** A batch's summed loss and its number of right answers, in one tensor so that one read fetches both. */
export const totalsOf = (logits: gw.Tensor, labels: gw.Tensor): gw.Tensor =>
  gw.stack([
    gw.sparseSoftmaxCrossEntropyWithLogits(labels, logits).sum(),
    logits.argMax(1).equal(labels).sum(),
  ]);

export const scoreOf = ([loss, right]: Iterable<number>, count: number): Score => ({
  loss: loss / count,
  accuracy: right / count,
});

export async function evaluate(model: Model, examples: Examples): Promise<Score> {
  const count = examples.labels.length;
  let totals = [0, 0];
  for (const indices of runsOf(BATCH_SIZE, firstIndices(count))) {
    const added = await compute(() => {
      const { images, labels } = batchOf(examples, indices);
      return totalsOf(logitsOf(model, images), labels);
    });
    totals = totals.map((total, i) => total + added[i]);
  }
  return scoreOf(totals, count);
}

/** The likeliest class of each of the examples at `indices`. */
export async function predict(model: Model, examples: Examples, indices: Int32Array): Promise<Prediction[]> {
  const rows = await compute(() => logitsOf(model, batchOf(examples, indices).images).softmax());
  return Array.from(indices, (_, i) => {
    const row = rows.subarray(i * CLASSES.length, (i + 1) * CLASSES.length);
    const probability = Math.max(...row);
    return { label: row.indexOf(probability), probability };
  });
}
