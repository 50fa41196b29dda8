// The network for the full data set, with two convolutions, and how it is trained.

import * as gw from 'gradwire';
import { CLASSES } from './dataset.js';
import { convolveAndPool, createLayer, dense, flatten, standardize } from './layers.js';
import type { Model, Schedule } from './model.js';

const DROPOUT_RATE = 0.25;

export const FULL_SCHEDULE: Schedule = {
  epochs: 6,
  batchSize: 64,
  peakLearningRate: 0.003,
  testsPerEpoch: 1,
};

export function createFullModel(): Model {
  const layers = {
    first: createLayer([3, 3, 1], 32, 1),
    second: createLayer([3, 3, 32], 64, 2),
    hidden: createLayer([7 * 7 * 64], 128, 3),
    output: createLayer([128], CLASSES.length, 4),
  };
  return {
    layers,
    logitsOf(images, trainingStep) {
      // A seed of its own for each mask makes a run repeat, whatever else has drawn random numbers.
      const drop = (x: gw.Tensor, name: string): gw.Tensor =>
        trainingStep === undefined ? x : gw.dropout(x, DROPOUT_RATE, undefined, `${name} ${trainingStep}`);
      const edges = convolveAndPool(standardize(images), layers.first, 'same');
      const features = flatten(convolveAndPool(edges, layers.second, 'same'));
      const hidden = dense(drop(features, 'features'), layers.hidden).relu();
      return dense(drop(hidden, 'hidden'), layers.output);
    },
  };
}
