// Random ops that take a tensor.

import { op } from '../core/op.js';
import { asFloat, asInexact, checkRank, roundedOnce, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integerOf, shapeOf } from '../protocol/arguments.js';
import { broadcastsTo, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { minimum, mul, sub } from './arithmetic.js';
import { stopGradient } from './identity.js';
import { less } from './logic.js';
import { randomUniform, type Seed } from './random.js';
import { sliceAlong } from './regions.js';
import { cumsum } from './scans.js';
import { where } from './selection.js';
import { softmax } from './softmax.js';
import { searchSorted } from './sorting.js';

/** Zeroes each value with probability `rate`, and scales the rest up to keep the mean. */
export const dropout = op(
  'dropout',
  (x: TensorLike, rate: number, noiseShape?: readonly (number | null)[], seed?: Seed): Tensor => {
    const value = asInexact(x);
    if (finiteOf('the rate', rate) < 0 || rate >= 1)
      throw invalid(`the rate must be from 0 up to 1, not ${rate}`);
    const shape: Shape = noiseShape
      ? shapeOf(noiseShape.map((size, axis) => size ?? value.shape[axis]))
      : value.shape;
    if (!broadcastsTo(shape, value.shape))
      throw invalid(`noiseShape ${show(shape)} does not broadcast to ${show(value.shape)}`);
    if (rate === 0) return value;
    const isDropped = less(randomUniform(shape, 0, 1, 'float32', seed), rate);
    return roundedOnce([value], (each) => where(isDropped, 0, mul(each, 1 / (1 - rate))));
  },
);

/** Draws class indices from each row of logits, or of probabilities if they are `normalized`. */
export const multinomial = op(
  'multinomial',
  (logits: TensorLike, numSamples: number, seed?: Seed, normalized?: boolean): Tensor => {
    const rows = stopGradient(checkRank('the logits', widened(asFloat(logits)), 1, 2));
    const classes = rows.shape.at(-1)!;
    if (classes === 0) throw invalid(`the logits ${show(rows.shape)} have no classes`);
    const ends = cumsum(normalized ? rows : softmax(rows), -1);
    const units = randomUniform(
      rows.shape.with(-1, integerOf('numSamples', numSamples, 0)),
      0,
      1,
      'float32',
      seed,
    );
    // A draw is above 0 and at most the total, so the first end that reaches it is of a class that can occur.
    const draws = mul(sub(1, units), sliceAlong(ends, rows.rank - 1, classes - 1, 1));
    return minimum(searchSorted(ends, draws), classes - 1);
  },
);
