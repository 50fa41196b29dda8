// Training that can stop, and later go on from the same step.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { batchesOf, shuffledIndices, type Batch, type Dataset } from './dataset.js';
import { evaluate, OBJECTIVES, type Score } from './evaluation.js';

const STEPS_PER_REPORT = 5;

export interface Recipe {
  createModel(): nn.Sequential;
  readonly epochs: number;
  readonly batchSize: number;
  readonly peakLearningRate: number;
  readonly testsPerEpoch: number;
}

export interface Progress {
  /** How many epochs are done, with a fraction. */
  readonly epochs: number;
  /** Over the steps since the last report. */
  readonly train: Score;
  /** On the whole test set, now and then. */
  readonly test?: Score;
}

function meanOf(scores: Score[]): Score {
  const mean = (name: keyof Score): number =>
    scores.reduce((sum, score) => sum + score[name], 0) / scores.length;
  return { loss: mean('loss'), accuracy: mean('accuracy') };
}

export class Trainer {
  readonly model: nn.Sequential;
  readonly optimizer: nn.Optimizer;
  readonly stepsPerEpoch: number;
  readonly steps: number;
  /** The steps that the weights have taken. Reports lag by up to two. */
  step = 0;

  constructor(
    readonly recipe: Recipe,
    readonly data: Dataset,
  ) {
    this.stepsPerEpoch = Math.ceil(data.train.labels.length / recipe.batchSize);
    this.steps = recipe.epochs * this.stepsPerEpoch;
    const warmupSteps = Math.floor(this.steps / 10);
    const learningRate = nn.schedules.linear(recipe.peakLearningRate, this.steps - warmupSteps, {
      warmupSteps,
    });
    this.optimizer = nn.adam({ learningRate });
    gw.setSeed(1);
    this.model = recipe.createModel();
  }

  /** Goes on from `step`, and waits for each `report`. An abort rejects once the steps under way have ended. */
  async train(report: (progress: Progress) => unknown, signal?: AbortSignal): Promise<void> {
    const { model, optimizer, recipe, data, steps, stepsPerEpoch } = this;
    const testsBy = (step: number): number => Math.floor((step * recipe.testsPerEpoch) / stepsPerEpoch);
    const recent: Score[] = [];
    const first = this.step;
    const startOf = (epoch: number): number => Math.max(first, epoch * stepsPerEpoch);
    let done = first;

    await nn.fit(model, (epoch) => this.#batches(epoch, startOf(epoch), signal), {
      ...OBJECTIVES,
      optimizer,
      initialEpoch: Math.floor(first / stepsPerEpoch),
      epochs: recipe.epochs,
      async onStep({ epoch, step, scores }) {
        // After a lost device, fit repeats the steps since its checkpoint.
        if (startOf(epoch) + step < done) return;
        recent.push(scores);
        // Counting from the end gives the last step a report.
        if ((steps - ++done) % STEPS_PER_REPORT > 0) return;
        const isTestDue = testsBy(done) > testsBy(Math.max(0, done - STEPS_PER_REPORT));
        const test = isTestDue ? await evaluate(model, data.test) : undefined;
        await report({ epochs: done / stepsPerEpoch, train: meanOf(recent.splice(0)), test });
      },
    });
  }

  dispose(): void {
    this.model.dispose();
    this.optimizer.dispose();
  }

  /** What is left of an epoch. Its seed gives the same order after a reload. */
  async *#batches(epoch: number, step: number, signal?: AbortSignal): AsyncGenerator<Batch> {
    const { batchSize } = this.recipe;
    const order = await shuffledIndices(this.data.train, 100 + epoch);
    const left = order.subarray((step % this.stepsPerEpoch) * batchSize);
    for (const batch of batchesOf(this.data.train, batchSize, left)) {
      // Given to fit, the signal would cancel steps that `step` has already counted.
      signal?.throwIfAborted();
      yield batch;
      this.step = ++step;
    }
  }
}
