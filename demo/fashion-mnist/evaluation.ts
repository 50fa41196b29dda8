// What the network answers, and how well.

import * as gw from 'gradwire';
import { compute } from '../shared/compute.js';
import { batchOf, CLASSES, firstIndices, runsOf, type Batch, type Examples } from './dataset.js';
import type { Model } from './model.js';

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
const totalsOf = (logits: gw.Tensor, labels: gw.Tensor): gw.Tensor =>
  gw.stack([
    gw.sparseSoftmaxCrossEntropyWithLogits(labels, logits).sum(),
    logits.argMax(1).equal(labels).sum(),
  ]);

/** Scores the logits that `run` gives for each batch of the examples. */
export async function scoreBatches(
  examples: Examples,
  batches: readonly Int32Array[],
  run: (batch: Batch) => gw.Tensor,
): Promise<Score> {
  const reads: Promise<Float32Array>[] = [];
  for (const indices of batches) {
    reads.push(
      compute(() => {
        const batch = batchOf(examples, indices);
        return totalsOf(run(batch), batch.labels);
      }),
    );
    // Ops return at once. Staying one batch ahead keeps the device busy and the page's tasks short.
    if (reads.length > 1) await Promise.race(reads.slice(-2));
  }
  const totals = await Promise.all(reads);
  const count = batches.reduce((sum, indices) => sum + indices.length, 0);
  const meanOf = (column: number): number => totals.reduce((sum, row) => sum + row[column], 0) / count;
  return { loss: meanOf(0), accuracy: meanOf(1) };
}

export function evaluate(model: Model, examples: Examples): Promise<Score> {
  const batches = runsOf(BATCH_SIZE, firstIndices(examples.labels.length));
  return scoreBatches(examples, batches, ({ images }) => model.logitsOf(images));
}

/** The likeliest class of each of the examples at `indices`. */
export async function predict(model: Model, examples: Examples, indices: Int32Array): Promise<Prediction[]> {
  const rows = await compute(() => model.logitsOf(batchOf(examples, indices).images).softmax());
  return Array.from(indices, (_, i) => {
    const row = rows.subarray(i * CLASSES.length, (i + 1) * CLASSES.length);
    const probability = Math.max(...row);
    return { label: row.indexOf(probability), probability };
  });
}
