// The parts that the networks are made of.

import * as gw from 'gradwire';

export type Layer = { readonly kernel: gw.Variable; readonly bias: gw.Variable };

/** Of the pixels of Fashion-MNIST's training set. */
const [PIXEL_MEAN, PIXEL_DEVIATION] = [73, 90];

export function createLayer(inputs: number[], outputs: number, seed: number): Layer {
  const deviation = 1 / Math.sqrt(inputs.reduce((product, size) => product * size));
  return gw.tidy(() => ({
    kernel: gw.variable(gw.truncatedNormal([...inputs, outputs], 0, deviation, 'float32', seed)),
    bias: gw.variable(gw.zeros([outputs])),
  }));
}

export const standardize = (images: gw.Tensor): gw.Tensor => images.sub(PIXEL_MEAN).div(PIXEL_DEVIATION);

/** A convolution, a ReLU and a 2 x 2 max pool. */
export const convolveAndPool = (x: gw.Tensor, { kernel, bias }: Layer, pad: 'same' | 'valid'): gw.Tensor =>
  x.conv2d(kernel, 1, pad).add(bias).relu().maxPool(2, 2, 'valid');

export const flatten = (x: gw.Tensor): gw.Tensor => x.reshape([x.shape[0], -1]);

export const dense = (x: gw.Tensor, { kernel, bias }: Layer): gw.Tensor => x.matMul(kernel).add(bias);
