// The network for the full data set, with two convolutions.

import * as nn from 'gradwire/nn';
import { CLASSES } from './dataset.js';
import { standardize } from './model.js';
import type { Recipe } from './training.js';

export const FULL_RECIPE: Recipe = {
  createModel: () =>
    nn.sequential([
      standardize,
      nn.conv2d(1, 32, 3, { padding: 'same', activation: 'relu' }),
      nn.maxPool2d(),
      nn.conv2d(32, 64, 3, { padding: 'same', activation: 'relu' }),
      nn.maxPool2d(),
      nn.flatten(),
      nn.dropout(0.25),
      nn.dense(7 * 7 * 64, 128, { activation: 'relu' }),
      nn.dropout(0.25),
      nn.dense(128, CLASSES.length),
    ]),
  epochs: 6,
  batchSize: 64,
  peakLearningRate: 0.003,
  testsPerEpoch: 1,
};
