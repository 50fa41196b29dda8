// The page's network, which is small enough to learn in seconds, and how it is trained.

import type * as gw from 'gradwire';
import { CLASSES } from './dataset.js';
import { convolveAndPool, createLayer, dense, flatten, standardize, type Layer } from './layers.js';

export interface Model {
  readonly layers: Readonly<Record<string, Layer>>;
  /** A score for each class, [count, 10], from images [count, 28, 28, 1]. Only training gives a step. */
  logitsOf(images: gw.Tensor, trainingStep?: number): gw.Tensor;
}

export interface Schedule {
  readonly epochs: number;
  readonly batchSize: number;
  readonly peakLearningRate: number;
  readonly testsPerEpoch: number;
}

export const SCHEDULE: Schedule = { epochs: 2, batchSize: 40, peakLearningRate: 0.006, testsPerEpoch: 2 };

export function createModel(): Model {
  const layers = {
    convolution: createLayer([3, 3, 1], 8, 1),
    hidden: createLayer([13 * 13 * 8], 64, 2),
    output: createLayer([64], CLASSES.length, 3),
  };
  return {
    layers,
    logitsOf(images) {
      const features = flatten(convolveAndPool(standardize(images), layers.convolution, 'valid'));
      return dense(dense(features, layers.hidden).relu(), layers.output);
    },
  };
}
