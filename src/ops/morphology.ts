import { op } from '../core/op.js';
import { checkRank, promoted, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { oneOf } from '../protocol/arguments.js';
import { invalid } from '../protocol/status.js';
import { sliceAlong } from './regions.js';
import { linesOf, withBatch, type Extent } from './windows.js';

/** The largest sum of a pixel and its weight in each window, for each channel. The filter's shape is [height, width, channels]. */
export const dilation2d = op(
  'dilation2d',
  (
    x: TensorLike,
    filter: TensorLike,
    strides: Extent,
    pad: 'valid' | 'same',
    dilations: Extent = 1,
    dataFormat: 'NHWC' = 'NHWC',
  ): Tensor => {
    oneOf('dataFormat', dataFormat, ['NHWC']);
    const [value, weights] = promoted([x, filter], 'float32');
    const [height, width, channels] = checkRank('the filter', weights, 3).shape;
    return withBatch(value, 4, (images) => {
      if (images.shape[3] !== channels)
        throw invalid(`the input has ${images.shape[3]} channels, but the filter takes ${channels}`);
      const lines = linesOf(images.shape.slice(1, 3), { size: [height, width], strides, pad, dilations });
      const padded = images.pad(
        [[0, 0], ...lines.map((line) => [line.before, line.size * line.dilations]), [0, 0]],
        -Infinity,
      );
      const sums = weights
        .reshape([height * width, channels])
        .unstack()
        .map((weight, tap) =>
          [Math.floor(tap / width), tap % width]
            .reduce(
              (taps, at, i) =>
                sliceAlong(taps, i + 1, at * lines[i].dilations, lines[i].output, lines[i].strides),
              padded,
            )
            .add(weight),
        );
      return sums.reduce((largest, sum) => largest.maximum(sum));
    });
  },
);
