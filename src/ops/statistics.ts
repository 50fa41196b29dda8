// The spread and the middle of values.

import { op } from '../core/op.js';
import { asFloat, asInexact, asTensor, constant, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axesOf, finiteOf, optionsOr, type Axes } from '../protocol/arguments.js';
import { isComplex } from '../protocol/dtype.js';
import { indicesUpTo, keepAsOnes, sizeOf } from '../protocol/shape.js';
import { sliceAlong } from './regions.js';

export interface StatisticOptions {
  readonly axis?: Axes;
  readonly keepDims?: boolean;
}

export interface SpreadOptions extends StatisticOptions {
  /** Is taken from the count. The default is 0, and 1 gives the variance of a sample. */
  readonly ddof?: number;
}

type Spread = (x: TensorLike, axis?: Axes | SpreadOptions | null, keepDims?: boolean | null) => Tensor;

const spread = (name: string, finish: (variance: Tensor) => Tensor): Spread =>
  op(name, (x: TensorLike, given?: Axes | SpreadOptions, keeps?: boolean) => {
    const { axis, keepDims = keeps, ddof = 0 } = optionsOr(given, ['axis', 'keepDims', 'ddof']);
    const value = asInexact(x);
    const [values, axes] = [widened(value), axesOf(axis, value.rank)];
    const count = Math.max(sizeOf(axes.map((each) => value.shape[each])) - finiteOf('ddof', ddof), 0);
    const variance = values.squaredDifference(values.mean(axes, true)).real().sum(axes, keepDims).div(count);
    return asTensor(finish(variance), isComplex(value.dtype) ? 'float32' : value.dtype);
  });

/** The mean squared distance from the mean. `axis` may also be `{ axis, keepDims, ddof }`, and `ddof: 1` gives that of a sample. */
export const variance = spread('variance', (squares) => squares);

/** The square root of `variance`, with the same arguments. Where it is 0, so is its gradient. */
export const std = spread('std', (squares) =>
  squares.where(squares.notEqual(0), 1).sqrt().where(squares.notEqual(0), 0),
);

/** The middle value, or the mean of the two in the middle. A NaN spreads. `axis` may also be `{ axis, keepDims }`. */
export const median = op(
  'median',
  (x: TensorLike, axis?: Axes | StatisticOptions, keepDims?: boolean): Tensor => {
    const [value, options] = [asFloat(x), { keepDims, ...optionsOr(axis, ['axis', 'keepDims']) }];
    const axes = axesOf(options.axis, value.rank);
    const kept = indicesUpTo(value.rank).filter((each) => !axes.includes(each));
    const [outer, count] = [kept, axes].map((some) => some.map((each) => value.shape[each]));
    const shape = options.keepDims ? keepAsOnes(value.shape, axes) : outer;
    if (sizeOf(count) === 0) return constant({ dtype: value.dtype, shape }, NaN);
    const rows = widened(value)
      .transpose([...kept, ...axes])
      .reshape([sizeOf(outer), sizeOf(count)])
      .sort();
    const last = sizeOf(count) - 1;
    const [low, high, largest] = [Math.floor(last / 2), Math.ceil(last / 2), last].map((at) =>
      sliceAlong(rows, 1, at, 1),
    );
    return asTensor(
      largest.where(largest.isNaN(), low.mul(0.5).add(high.mul(0.5))).reshape(shape),
      value.dtype,
    );
  },
);
