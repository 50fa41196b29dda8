// Whole steps as a page sees them: each time includes the trip to the worker and back.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { medianTimeOf } from '../shared/timing.js';

const activation = 'relu';

async function trainingTime(model: nn.Sequential, shape: number[], signal: AbortSignal): Promise<number> {
  const batch = [gw.randomUniform(shape), gw.randomUniformInt([shape[0]], 0, 10)] as const;
  const optimizer = nn.sgd();
  const step = gw.jit((x: gw.Tensor, y: gw.Tensor) =>
    optimizer.minimize(() => nn.losses.crossEntropy(y, model.call(x)), model.parameters()),
  );
  try {
    return await medianTimeOf(() => gw.read(() => step(...batch)), signal);
  } finally {
    for (const each of [step, optimizer, model, ...batch]) each.dispose();
  }
}

const mlp = (): nn.Sequential =>
  nn.sequential([nn.dense(784, 256, { activation }), nn.dense(256, 128, { activation }), nn.dense(128, 10)]);

const cnn = (): nn.Sequential =>
  nn.sequential([
    nn.conv2d(1, 16, 3, { padding: 'same', activation }),
    nn.maxPool2d(2),
    nn.conv2d(16, 32, 3, { padding: 'same', activation }),
    nn.maxPool2d(2),
    nn.flatten(),
    nn.dense(7 * 7 * 32, 10),
  ]);

export const STEPS: Readonly<Record<string, (signal: AbortSignal) => Promise<number>>> = {
  'One op and its read': (signal) => medianTimeOf(() => gw.read(() => gw.add(1, 2)), signal),
  'MLP training step, batch 128': (signal) => trainingTime(mlp(), [128, 784], signal),
  'CNN training step, batch 32': (signal) => trainingTime(cnn(), [32, 28, 28, 1], signal),
};
