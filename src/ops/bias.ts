import { op } from '../core/op.js';
import { asTensor, checkRank, promoted, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { optionsOf } from '../protocol/arguments.js';
import { indicesUpTo, sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add } from './arithmetic.js';
import { sum } from './reductions.js';
import { reshape } from './shapes.js';
import { isChannelsFirst, type DataFormat } from './windows.js';

export interface BiasOptions {
  /** With `'NCHW'` the channels are the second axis. By default they are the last. */
  readonly dataFormat?: DataFormat;
}

function channelAxis(x: Tensor, options: BiasOptions | undefined): number {
  const { dataFormat = 'NHWC' } = optionsOf(options, ['dataFormat']);
  checkRank('x', x, 2, Infinity);
  return isChannelsFirst(dataFormat) ? 1 : x.rank - 1;
}

/** Adds one value to each channel. */
export const biasAdd = op('biasAdd', (x: TensorLike, bias: TensorLike, options?: BiasOptions): Tensor => {
  const [value, offsets] = promoted([x, bias]);
  const axis = channelAxis(value, options);
  if (!sameShape(offsets.shape, [value.shape[axis]])) {
    throw invalid(
      `the bias has shape ${show(offsets.shape)}, but shape ${show(value.shape)} has ${value.shape[axis]} channels`,
    );
  }
  return add(value, reshape(offsets, value.shape.slice(axis).fill(1, 1)));
});

/** The gradient of `biasAdd` with respect to the bias: `dy` summed over all but the channels. */
export const biasAddGrad = op('biasAddGrad', (dy: TensorLike, options?: BiasOptions): Tensor => {
  const value = asTensor(dy);
  return sum(value, indicesUpTo(value.rank).toSpliced(channelAxis(value, options), 1));
});
