// Training takes about as long for five pictures as for five hundred.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { Network } from './network.js';
import { batchOf, type Pixels } from './pictures.js';

const STEPS = 240;
const BATCH_SIZE = 16;

/** Repeats the pictures of smaller classes, so that none is favoured. */
function balanced(classes: Pixels[][]): { x: gw.Tensor; y: gw.Tensor } {
  const most = Math.max(...classes.map(({ length }) => length));
  const each = Math.ceil(most / BATCH_SIZE) * BATCH_SIZE;
  const repeated = classes.flatMap((pictures) =>
    Array.from({ length: each }, (_, i) => pictures[i % pictures.length]),
  );
  const labels = Int32Array.from(repeated, (_, i) => Math.floor(i / each));
  return { x: batchOf(repeated), y: gw.tensor(labels) };
}

export interface TeachOptions {
  readonly signal: AbortSignal;
  readonly onProgress: (fraction: number) => void;
}

/** Trains a new network on the pictures of each class. */
export async function teach(
  classes: Pixels[][],
  { signal, onProgress }: TeachOptions,
): Promise<{ network: Network; accuracy: number }> {
  const data = balanced(classes);
  const stepsPerEpoch = data.y.size / BATCH_SIZE;
  const epochs = Math.ceil(STEPS / stepsPerEpoch);
  const steps = epochs * stepsPerEpoch;

  const network = new Network(classes.length);
  const learningRate = nn.schedules.cosine(0.01, steps, { warmupSteps: 20 });
  const optimizer = nn.adam({ learningRate, globalClipNorm: 1 });
  try {
    const reports = await nn.fit(network, data, {
      loss: nn.losses.crossEntropy,
      metrics: { accuracy: nn.metrics.accuracy },
      optimizer,
      epochs,
      batchSize: BATCH_SIZE,
      signal,
      onStep: ({ epoch, step }) => onProgress((epoch * stepsPerEpoch + step + 1) / steps),
    });
    return { network, accuracy: reports.at(-1)!.training.accuracy };
  } catch (error) {
    network.dispose();
    throw error;
  } finally {
    gw.dispose(data);
    optimizer.dispose();
  }
}
