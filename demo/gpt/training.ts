// Trains on random windows of a text, and tests on the text's last tenth.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { CONTEXT, type Gpt } from './model.js';

export const [EPOCHS, STEPS_PER_EPOCH, BATCH_SIZE] = [30, 50, 16];

/** The target of each character is the one after it. */
function windowsAt(text: gw.Tensor, starts: gw.Tensor): { x: gw.Tensor; y: gw.Tensor } {
  const positions = starts.expandDims(1).add(gw.range(0, CONTEXT, 1, 'int32'));
  return { x: text.gather(positions), y: text.gather(positions.add(1)) };
}

/** It makes its own tensors, so it also serves after a lost device. */
function* randomBatches(tokens: Int32Array): Generator<nn.Examples> {
  const text = gw.tensor(tokens);
  let batch: nn.Examples | undefined;
  try {
    for (let step = 0; step < STEPS_PER_EPOCH; step++) {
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

export function train(
  model: Gpt,
  tokens: Int32Array,
  options: Pick<nn.FitOptions, 'onStep' | 'onEpoch' | 'onResume' | 'signal'>,
): nn.Training {
  const cut = Math.floor(0.9 * tokens.length);
  const validation = gw.tidy(() => {
    const unseen = gw.tensor(tokens.subarray(cut));
    const starts = gw.linspace(0, unseen.size - CONTEXT - 1, 4 * BATCH_SIZE);
    return windowsAt(unseen, starts.toInt());
  });

  const warmupSteps = 30;
  const decaySteps = EPOCHS * STEPS_PER_EPOCH - warmupSteps;
  const optimizer = nn.adamW({
    learningRate: nn.schedules.cosine(0.01, decaySteps, { warmupSteps }),
    beta2: 0.99,
    weightDecay: 0.1,
    decays: ({ rank }) => rank > 1,
    globalClipNorm: 1,
  });

  const training = nn.fit(model, () => randomBatches(tokens.subarray(0, cut)), {
    loss: nn.losses.crossEntropy,
    optimizer,
    epochs: EPOCHS,
    validation,
    batchSize: BATCH_SIZE,
    ...options,
  });
  const free = (): void => {
    optimizer.dispose();
    gw.dispose(validation);
  };
  training.then(free, free);
  return training;
}
