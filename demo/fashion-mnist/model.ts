// The page's network, which is small enough to learn in seconds.

import type * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { CLASSES, SIDE } from './dataset.js';
import type { Recipe } from './training.js';

/** Of the pixels of Fashion-MNIST's training set. */
const [MEAN, DEVIATION] = [73, 90];

export const standardize = (pixels: gw.Tensor): gw.Tensor =>
  pixels.reshape([-1, SIDE, SIDE, 1]).sub(MEAN).div(DEVIATION);

export const RECIPE: Recipe = {
  createModel: () =>
    nn.sequential({
      standardize,
      convolution: nn.conv2d(1, 8, 3, { activation: 'relu' }),
      pool: nn.maxPool2d(),
      flatten: nn.flatten(),
      hidden: nn.dense(13 * 13 * 8, 64, { activation: 'relu' }),
      logits: nn.dense(64, CLASSES.length),
    }),
  epochs: 2,
  batchSize: 40,
  peakLearningRate: 0.006,
  testsPerEpoch: 2,
};
