// Ops that fold axes away. Each takes an axis or several, by default all, and can keep them with size 1.

import { dispatch } from '../core/dispatch.js';
import { op } from '../core/op.js';
import {
  asCondition,
  asFloat,
  asInexact,
  asNumeric,
  asTensor,
  checkReal,
  roundedOnce,
  widened,
  type TensorLike,
} from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { axesOf, axisOf, type Axes } from '../protocol/arguments.js';
import { isComplex, isFloat } from '../protocol/dtype.js';
import type { Folding } from '../protocol/primitives/reductions.js';
import { invalid, show } from '../protocol/status.js';
import { add, clipByValue, div, mul, square, squaredDifference, sub } from './arithmetic.js';
import { stopGradient } from './identity.js';
import { equal, greater, isFinite, isNaN, less, logicalAnd, logicalOr } from './logic.js';
import { abs, exp, log, pow, sqrt } from './math.js';
import { cumprod } from './scans.js';
import { where } from './selection.js';
import { broadcastTo, reshape } from './shapes.js';

/** Folds `axes`, which are in rising order, and keeps them with size 1. */
type Fold = (x: Tensor, axes: readonly number[]) => Tensor;

export type ReductionOp = (x: TensorLike, axis?: Axes | null, keepDims?: boolean | null) => Tensor;

const without = (folded: Tensor, axes: readonly number[]): Tensor =>
  reshape(
    folded,
    folded.shape.filter((_, axis) => !axes.includes(axis)),
  );

function reduction(name: string, convert: (x: TensorLike) => Tensor, fold: Fold): ReductionOp {
  return op(name, (x: TensorLike, axis?: Axes, keepDims?: boolean) => {
    const value = convert(x);
    const axes = axesOf(axis, value.rank).sort((a, b) => a - b);
    const folded = roundedOnce([value], (each) => fold(each, axes), 'bool');
    return keepDims ? folded : without(folded, axes);
  });
}

function folding(name: 'Sum' | 'Prod' | 'Max' | 'Min', rules: Rules<Folding>): Fold {
  const run = primitive(name, rules);
  return (x, axes) => (axes.every((axis) => x.shape[axis] === 1) ? x : run([x], { axes }));
}

const Sum = folding('Sum', { kind: 'linear', gradient: (dy, [x]) => [broadcastTo(dy, x.shape)] });

// The product of the others, found without dividing, so that it is right where a value is 0.
const Prod = folding('Prod', {
  isHolomorphic: true,
  saves: 'inputs',
  gradient: (dy, [x], { attrs: { axes } }) => [
    mul(dy, mul(cumprod(x, axes[0], true), cumprod(x, axes[0], true, true))),
  ],
});

const asOrdered = (x: TensorLike): Tensor => checkReal(asTensor(x));

const sharedByTies: Rules<Folding> = {
  saves: 'both',
  gradient(dy, [x], { y, attrs: { axes } }) {
    const wins = asFloat(equal(x, y));
    return [mul(wins, div(dy, Sum(wins, axes)))];
  },
};
const Max = folding('Max', sharedByTies);
const Min = folding('Min', sharedByTies);

/** The sum. Bools count as int32. */
export const sum = reduction('sum', asNumeric, Sum);

/** The product. Bools count as int32. */
export const prod = reduction('prod', asNumeric, (x, axes) =>
  axes.reduceRight((folded, axis) => Prod(folded, [axis]), x),
);

/** The mean. Whole numbers give float32. */
export const mean = reduction('mean', asInexact, (x, axes) =>
  div(
    Sum(x, axes),
    axes.reduce((count, axis) => count * x.shape[axis], 1),
  ),
);

/** The largest value. Ties share the gradient, and a NaN spreads. */
export const max = reduction('max', asOrdered, Max);

/** The smallest value. Ties share the gradient, and a NaN spreads. */
export const min = reduction('min', asOrdered, Min);

/** Whether all values are true. */
export const all = reduction('all', asCondition, Min);

/** Whether any value is true. */
export const any = reduction('any', asCondition, Max);

/** `log(sum(exp(x)))`, without overflow. */
export const logSumExp = reduction('logSumExp', asFloat, (x, axes) => {
  const largest = Max(stopGradient(x), axes);
  const shift = where(isFinite(largest), largest, 0);
  return add(log(Sum(exp(sub(x, shift)), axes)), shift);
});

function bestIndex(name: 'Max' | 'Min'): (x: TensorLike, axis?: number | null) => Tensor {
  const [best, worst] = name === 'Max' ? [Max, -Infinity] : [Min, Infinity];
  const run = primitive(`Arg${name}`, {
    gradient: null,
    composite([x], { axes }) {
      const winner = best(isFloat(x.dtype) ? where(isNaN(x), worst, x) : x, axes);
      return dispatch('ArgMax', [equal(x, winner)], { axes });
    },
  });
  return op(`arg${name}`, (x: TensorLike, axis: number = 0) => {
    const value = asOrdered(x);
    const axes = [axisOf(axis, value.rank)];
    return without(run([value], { axes }), axes);
  });
}

/** The index of the largest value along an axis, by default the first. A tie goes to the lower index. */
export const argMax = bestIndex('Max');

/** The index of the smallest value along an axis, by default the first. A tie goes to the lower index. */
export const argMin = bestIndex('Min');

/** The mean and the variance. */
export const moments = op(
  'moments',
  (x: TensorLike, axis?: Axes, keepDims?: boolean): { mean: Tensor; variance: Tensor } => {
    const given = asFloat(x);
    const value = widened(given);
    const center = mean(value, axis, true);
    const variance = mean(squaredDifference(value, center), axis, keepDims);
    return {
      mean: asTensor(reshape(center, variance.shape), given.dtype),
      variance: asTensor(variance, given.dtype),
    };
  },
);

/** A sum of 2³⁰ powers that lie within this many doublings of 1 can neither overflow nor vanish. */
const SAFE_DOUBLINGS = 80;

/** WebGPU does not promise a quotient by a divisor that is further from 1. */
const MOST_SCALE = { float32: 2 ** 126, float64: Number.MAX_VALUE };

/** `sum(|x| ** order) ** (1 / order)`. Where the powers would leave the range of floats, it divides by the largest value first. */
function powerNorm(x: Tensor, axes: readonly number[], order: number): Tensor {
  const largest = Max(abs(stopGradient(x)), axes);
  const safe = 2 ** Math.min(SAFE_DOUBLINGS / order, SAFE_DOUBLINGS);
  const isExtreme = logicalOr(
    greater(largest, safe),
    logicalAnd(less(largest, 1 / safe), greater(largest, 0)),
  );
  const most = MOST_SCALE[x.dtype as keyof typeof MOST_SCALE];
  const scale = where(isExtreme, clipByValue(largest, 1 / most, most), 1);
  const scaled = div(x, scale);
  const root =
    order === 2 ? sqrt(Sum(square(scaled), axes)) : pow(Sum(pow(abs(scaled), order), axes), 1 / order);
  return mul(root, scale);
}

function asMagnitudes(x: TensorLike): Tensor {
  const value = asInexact(x);
  return isComplex(value.dtype) ? abs(value) : value;
}

/** The norm of all values, of vectors along one axis, or of matrices along two. */
export const norm = op(
  'norm',
  (x: TensorLike, ord: number | 'euclidean' | 'fro' = 'euclidean', axis?: Axes, keepDims?: boolean): Tensor =>
    roundedOnce([asMagnitudes(x)], (value) => {
      const axes = axesOf(axis, value.rank);
      const isMatrix = axis !== undefined && axes.length === 2;
      if (ord === 'euclidean' || ord === 'fro' || (ord === 2 && !isMatrix))
        return euclideanNorm(value, axes, keepDims);
      if (ord === 1 && !isMatrix) return sum(abs(value), axes, keepDims);
      if (ord === 1 || ord === Infinity || ord === -Infinity) {
        const sizes = isMatrix ? sum(abs(value), axes[ord === 1 ? 0 : 1], true) : abs(value);
        return (ord < 0 ? min : max)(sizes, axes, keepDims);
      }
      if (isMatrix || typeof ord !== 'number' || !(ord > 0)) {
        throw invalid(`${show(ord)} is not an order that a ${isMatrix ? 'matrix' : 'vector'} norm can have`);
      }
      const folded = powerNorm(
        value,
        axes.toSorted((a, b) => a - b),
        ord,
      );
      return keepDims ? folded : without(folded, axes);
    }),
);

/** The square root of the sum of squares. */
export const euclideanNorm = reduction('euclideanNorm', asMagnitudes, (x, axes) => powerNorm(x, axes, 2));
