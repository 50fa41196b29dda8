// Random tensors, drawn on the device by Philox. An op with a seed gives the same values at each call.

import { draws, reserveDraws } from '../core/draws.js';
import { checking } from '../core/naming-errors.js';
import { op } from '../core/op.js';
import { asTensor } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integerOf, oneOf, shapeOf } from '../protocol/arguments.js';
import { DTYPE_NAMES, INT32_MAX, INT32_MIN, isBool, isInteger } from '../protocol/dtype.js';
import type { Pair, Random as Draw } from '../protocol/primitives/kernels.js';
import type { Shape } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';
import { startingAt } from '../protocol/stream.js';
import { add, minimum, mul } from './arithmetic.js';
import { round } from './math.js';

const NUMBERS = DTYPE_NAMES.filter((dtype) => !isBool(dtype));

export type Seed = number | string;
type NumericType = 'float32' | 'int32';

const Random = primitive('Random', null);

/** Philox mixes its key well, so different seeds need only give different keys. */
function keyOf(seed: Seed): Pair {
  if (typeof seed !== 'string') {
    const [low, high] = new Int32Array(Float64Array.of(finiteOf('the seed', seed) + 0).buffer);
    return [low, high];
  }
  // FNV-1a, and the same with another multiplier.
  const hash = (multiplier: number): number =>
    [...seed].reduce(
      (state, letter) => Math.imul(state ^ letter.codePointAt(0)!, multiplier),
      0x811c9dc5 | 0,
    );
  return [hash(0x01000193), hash(0x5bd1e995)];
}

/** Restarts the stream that random ops without a seed draw from. */
export function setSeed(seed: Seed): void {
  draws.stream = { key: checking('setSeed', () => keyOf(seed)), call: 0 };
}

function draw(distribution: Draw['distribution'], shape: Shape, seed: Seed | undefined, range = 0): Tensor {
  const sizes = shapeOf(shape);
  const stream =
    seed === undefined ? startingAt(reserveDraws(1), { call: 1 }) : { key: keyOf(seed), call: 0 };
  return Random([], { shape: sizes, distribution, range, stream });
}

/** Whole numbers from `minval` up to `maxval`, without `maxval` itself. */
export const randomUniformInt = op(
  'randomUniformInt',
  (shape: Shape, minval: number, maxval: number, seed?: Seed): Tensor => {
    const range = integerOf('maxval', maxval) - integerOf('minval', minval, INT32_MIN);
    if (range <= 0 || range >= 2 ** 32 || maxval > INT32_MAX + 1) {
      throw invalid(`from ${minval} up to ${maxval} is not a range of int32 values`);
    }
    return add(draw('integer', shape, seed, range | 0), minval);
  },
);

/** The largest float32 below `x`. */
function floatBelow(x: number): number {
  const float = Float32Array.of(x);
  if (float[0] === 0) return -(2 ** -126);
  if (float[0] >= x) new Int32Array(float.buffer)[0] -= Math.sign(float[0]);
  return float[0];
}

/** Numbers from `minval` up to `maxval`, without `maxval` itself. */
export const randomUniform = op(
  'randomUniform',
  (
    shape: Shape,
    minval: number = 0,
    maxval: number = 1,
    dtype: NumericType = 'float32',
    seed?: Seed,
  ): Tensor => {
    if (isInteger(oneOf('the dtype', dtype, NUMBERS))) return randomUniformInt(shape, minval, maxval, seed);
    const range = finiteOf('maxval', maxval) - finiteOf('minval', minval);
    if (range < 0) throw invalid(`minval ${minval} is above maxval ${maxval}`);
    const unit = draw('uniform', shape, seed);
    if (minval === 0 && maxval === 1) return unit;
    // Rounding could otherwise reach the bound.
    return minimum(add(mul(unit, range), minval), Math.max(floatBelow(maxval), minval));
  },
);

type NormalOp = (
  shape: Shape,
  mean?: number | null,
  stdDev?: number | null,
  dtype?: NumericType | null,
  seed?: Seed | null,
) => Tensor;

function normal(name: string, distribution: Draw['distribution']): NormalOp {
  return op(
    name,
    (shape: Shape, mean: number = 0, stdDev: number = 1, dtype: NumericType = 'float32', seed?: Seed) => {
      const standard = draw(distribution, shape, seed);
      const isStandard = finiteOf('mean', mean) === 0 && stdDev === 1;
      const values = isStandard ? standard : add(mul(standard, finiteOf('stdDev', stdDev)), mean);
      return isInteger(oneOf('the dtype', dtype, NUMBERS)) ? asTensor(round(values), dtype) : values;
    },
  );
}

/** Normally distributed numbers. */
export const randomNormal = normal('randomNormal', 'normal');

/** Normally distributed numbers, each drawn again until it is within two standard deviations. */
export const truncatedNormal = normal('truncatedNormal', 'truncatedNormal');

/** Normally distributed numbers with mean 0 and standard deviation 1. */
export const randomStandardNormal = op(
  'randomStandardNormal',
  (shape: Shape, dtype?: NumericType, seed?: Seed): Tensor => randomNormal(shape, 0, 1, dtype, seed),
);
