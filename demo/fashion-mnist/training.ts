// The training loop. It is a generator, so its caller pauses it by not asking and ends it by leaving.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { runsOf, shuffledIndices, type Batch, type Dataset } from './dataset.js';
import { evaluate, scoreBatches, type Score } from './evaluation.js';
import type { Model, Schedule } from './model.js';

const STEPS_PER_REPORT = 5;

export interface Progress {
  /** How many epochs are done, with a fraction. */
  readonly epochs: number;
  /** The examples that were trained on since the last report, how long they took, and how they scored. */
  readonly examples: number;
  readonly seconds: number;
  readonly train: Score;
  /** The score on the whole test set, now and then and at the end. */
  readonly test?: Score;
}

/** The share of the peak learning rate. It rises for the first tenth of the run, then falls to zero. */
const rampAt = (fraction: number): number => Math.min(fraction / 0.1, (1 - fraction) / 0.9);

export async function* train(model: Model, data: Dataset, schedule: Schedule): AsyncGenerator<Progress> {
  const { epochs, batchSize, peakLearningRate, testsPerEpoch } = schedule;
  const optimizer = adam();
  const count = data.train.labels.length;
  let [steps, seen, testsDone] = [0, 0, 0];

  function step({ images, labels }: Batch): gw.Tensor {
    const tape = new gw.GradientTape();
    const logits = tape.record(() => model.logitsOf(images, steps++));
    const loss = tape.record(() => gw.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean());
    optimizer.learningRate = peakLearningRate * rampAt((seen + labels.size / 2) / (count * epochs));
    optimizer.applyGradients(tape.gradient(loss, model.layers), model.layers);
    seen += labels.size;
    return logits;
  }

  try {
    for (let epoch = 0; epoch < epochs; epoch++) {
      const order = await shuffledIndices(count, 100 + epoch);
      for (const group of runsOf(STEPS_PER_REPORT * batchSize, order)) {
        const start = performance.now();
        const score = await scoreBatches(data.train, runsOf(batchSize, group), step);
        const seconds = (performance.now() - start) / 1000;

        const testsDue = Math.floor((seen * testsPerEpoch) / count);
        const test = testsDue > testsDone ? await evaluate(model, data.test) : undefined;
        testsDone = testsDue;
        yield { epochs: seen / count, examples: group.length, seconds, train: score, test };
      }
    }
  } finally {
    optimizer.dispose();
  }
}
