import { op } from '../core/op.js';
import { asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf } from '../protocol/arguments.js';
import { invalid } from '../protocol/status.js';
import { reshape, transpose } from './shapes.js';
import { withChannelsLast, type DataFormat } from './windows.js';

/** Moves blocks of `blockSize ** 2` channels into squares of pixels. */
export const depthToSpace = op(
  'depthToSpace',
  (x: TensorLike, blockSize: number, dataFormat: DataFormat = 'NHWC'): Tensor =>
    withChannelsLast(checkRank('x', asTensor(x), 4), dataFormat, (images) => {
      const [batch, height, width, depth] = images.shape;
      const side = integerOf('blockSize', blockSize, 1);
      if (depth % side ** 2 !== 0)
        throw invalid(`${depth} channels do not divide into blocks of ${side} x ${side}`);
      const channels = depth / side ** 2;
      const blocks = transpose(
        reshape(images, [batch, height, width, side, side, channels]),
        [0, 1, 3, 2, 4, 5],
      );
      return reshape(blocks, [batch, height * side, width * side, channels]);
    }),
);
