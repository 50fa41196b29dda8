// A small convolutional network, which starts from random weights.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { batchOf, jitter, type Pixels } from './pictures.js';

const relu = {
  activation: 'relu',
  padding: 'same',
  kernelInitializer: nn.initializers.heNormal,
} as const;

export class Network extends nn.Module {
  readonly features = nn.sequential([
    nn.conv2d(3, 16, 3, { ...relu, strides: 2 }),
    nn.conv2d(16, 16, 3, { ...relu, strides: 2 }),
    nn.conv2d(16, 32, 3, { ...relu, strides: 2 }),
  ]);
  // One part sees what is in the picture, and the other roughly where.
  readonly what = nn.globalMaxPool();
  readonly where = nn.sequential([nn.avgPool2d(3), nn.flatten()]);
  readonly logits: nn.Module;

  constructor(classes: number) {
    super();
    this.logits = nn.dense(32 + 2 * 2 * 32, classes);
  }

  forward(batch: gw.Tensor, { training }: nn.CallOptions): gw.Tensor {
    const pictures = training ? jitter(batch) : batch;
    const maps = this.features.call(pictures.mul(2).sub(1));
    const summary = [this.what.call(maps), this.where.call(maps)];
    return this.logits.call(gw.concat(summary, 1));
  }

  /** The probability of each class. */
  predict(picture: Pixels): Promise<ArrayLike<number>> {
    return gw.read(() => this.call(batchOf([picture])).softmax());
  }
}
