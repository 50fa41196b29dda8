// Trains on random windows of a text, and tests on the text's last tenth.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { CONTEXT, type Gpt } from './model.js';

export const [EPOCHS, STEPS_PER_EPOCH, BATCH_SIZE] = [30, 50, 16];
export const STEPS = EPOCHS * STEPS_PER_EPOCH;

/** The target of each character is the one after it. */
function windowsAt(text: gw.Tensor, starts: gw.Tensor): { x: gw.Tensor; y: gw.Tensor } {
  const positions = starts.expandDims(1).add(gw.range(0, CONTEXT, 1, 'int32'));
  return { x: text.gather(positions), y: text.gather(positions.add(1)) };
}

/** It makes its own tensors, so it also serves after a lost device. */
function* randomBatches(tokens: Int32Array, count: number): Generator<nn.Examples> {
  const text = gw.tensor(tokens);
  let batch: nn.Examples | undefined;
  try {
    for (let step = 0; step < count; step++) {
      gw.dispose(batch);
      yield (batch = gw.tidy(() => {
        const starts = gw.randomUniformInt([BATCH_SIZE], 0, text.size - CONTEXT);
        return windowsAt(text, starts);
      }));
    }
  } finally {
    gw.dispose([text, batch]);
  }
}

export function createOptimizer(): nn.Optimizer {
  const warmupSteps = 30;
  return nn.adamW({
    learningRate: nn.schedules.cosine(0.01, STEPS - warmupSteps, { warmupSteps }),
    beta2: 0.99,
    weightDecay: 0.1,
    decays: ({ rank }) => rank > 1,
    globalClipNorm: 1,
  });
}

/** The step that an epoch starts at, in a run that goes on from `first`. */
export const startOf = (epoch: number, first: number): number => Math.max(first, epoch * STEPS_PER_EPOCH);

export function train(
  model: Gpt,
  optimizer: nn.Optimizer,
  tokens: Int32Array,
  first: number,
  options: Pick<nn.FitOptions, 'onStep' | 'onEpoch' | 'onResume' | 'signal'>,
): nn.Training {
  const cut = Math.floor(0.9 * tokens.length);
  const validation = gw.tidy(() => {
    const unseen = gw.tensor(tokens.subarray(cut));
    const starts = gw.linspace(0, unseen.size - CONTEXT - 1, 4 * BATCH_SIZE);
    return windowsAt(unseen, starts.toInt());
  });

  const batches = (epoch: number): Generator<nn.Examples> =>
    randomBatches(tokens.subarray(0, cut), (epoch + 1) * STEPS_PER_EPOCH - startOf(epoch, first));
  const training = nn.fit(model, batches, {
    loss: nn.losses.crossEntropy,
    optimizer,
    initialEpoch: Math.floor(first / STEPS_PER_EPOCH),
    epochs: EPOCHS,
    validation,
    batchSize: BATCH_SIZE,
    ...options,
  });
  const free = (): void => gw.dispose(validation);
  training.then(free, free);
  return training;
}
