// A small convolutional network.

import * as gw from 'gradwire';
import { CLASSES } from './dataset.js';

type Layer = { readonly kernel: gw.Variable; readonly bias: gw.Variable };

export type Model = Readonly<Record<'convolution' | 'hidden' | 'output', Layer>>;

/** Of the pixels of Fashion-MNIST's training set. */
const [PIXEL_MEAN, PIXEL_DEVIATION] = [73, 90];

function createLayer(inputs: number[], outputs: number, seed: number): Layer {
  const deviation = 1 / Math.sqrt(inputs.reduce((product, size) => product * size));
  return gw.tidy(() => ({
    kernel: gw.variable(gw.truncatedNormal([...inputs, outputs], 0, deviation, 'float32', seed)),
    bias: gw.variable(gw.zeros([outputs])),
  }));
}

export const createModel = (): Model => ({
  convolution: createLayer([3, 3, 1], 8, 1),
  hidden: createLayer([13 * 13 * 8], 64, 2),
  output: createLayer([64], CLASSES.length, 3),
});

/** A score for each class, [count, 10], from images [count, 28, 28, 1]. */
export function logitsOf({ convolution, hidden, output }: Model, images: gw.Tensor): gw.Tensor {
  const features = images
    .sub(PIXEL_MEAN)
    .div(PIXEL_DEVIATION)
    .conv2d(convolution.kernel, 1, 'valid')
    .add(convolution.bias)
    .relu()
    .maxPool(2, 2, 'valid')
    .reshape([images.shape[0], -1]);
  return features.matMul(hidden.kernel).add(hidden.bias).relu().matMul(output.kernel).add(output.bias);
}
