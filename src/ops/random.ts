// Random tensors, drawn on the device by Philox. An op with a seed gives the same values at each call.

import { draws, reserveDraws } from '../core/draws.js';
import { checking } from '../core/naming-errors.js';
import { op } from '../core/op.js';
import { asTensor, upload } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import { Tensor } from '../core/tensor.js';
import { arrayOf, flatten } from '../core/values.js';
import { finiteOf, integerOf, oneOf, shapeOf } from '../protocol/arguments.js';
import {
  bytesPerElement,
  DTYPE_NAMES,
  holds,
  isFloat,
  isInteger,
  isWide,
  type DType,
} from '../protocol/dtype.js';
import type { Pair, Random as Draw } from '../protocol/primitives/kernels.js';
import { sameShape, sizeOf, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { startingAt } from '../protocol/stream.js';
import { add, minimum, mul } from './arithmetic.js';
import { bitcast, rightShift } from './bits.js';
import { uncheckedMod } from './floor-division.js';
import { round } from './math.js';

const NUMBERS = DTYPE_NAMES.filter((dtype) => isInteger(dtype) || isFloat(dtype));

/** A tensor is a key from `randomKey` or `splitKey`, or one whole number. */
export type Seed = number | string | Tensor;

type NumericType = Exclude<DType, 'bool' | 'complex64'>;

const Random = primitive('Random', null);

/** Philox mixes its key well, so different seeds need only give different keys. */
function keyOf(seed: number | string): Pair {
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
export function setSeed(seed: number | string): void {
  draws.stream = { key: checking('setSeed', () => keyOf(seed)), call: 0 };
}

/** A seed as an int32 tensor of shape [2], which any random op takes. It gives the same values as the number or text that it was made from. */
export const randomKey = op('randomKey', (seed: Seed): Tensor => {
  if (!(seed instanceof Tensor))
    return upload({ dtype: 'int32', shape: [2], data: Int32Array.from(keyOf(seed)) });
  if (isInteger(seed.dtype) && seed.rank === 0)
    return isWide(seed.dtype)
      ? bitcast(seed, 'int32')
      : asTensor(seed, 'int32')
          .expandDims()
          .pad([[0, 1]]);
  if (isInteger(seed.dtype) && bytesPerElement(seed.dtype) === 4 && sameShape(seed.shape, [2]))
    return asTensor(seed, 'int32');
  throw invalid(
    `a seed must be one whole number, or a key of shape [2] from randomKey, not ${seed.dtype} ${show(seed.shape)}`,
  );
});

/** No other op draws at this call, so a key's values say nothing of the keys that are split from it. */
const SPLITTING_CALL = 2 ** 31 - 1;

/** New keys, as the rows of an int32 tensor of shape [count, 2]. Each draws other values than the rest, and than `key`. */
export const splitKey = op('splitKey', (key: Seed, count: number = 2): Tensor => {
  const [low, high] = draw(
    'integer',
    [integerOf('the count', count, 0), 2, 2],
    randomKey(key),
    2 ** 16,
    SPLITTING_CALL,
  ).unstack(2);
  return low.add(high.mul(2 ** 16));
});

/** A stream that has a key is the same in every run of a trace. */
const NO_KEY: Pair = [0, 0];

function draw(
  distribution: Draw['distribution'],
  shape: Shape,
  seed: Seed | undefined,
  range = 0,
  call = 0,
): Tensor {
  const sizes = shapeOf(shape);
  if (seed instanceof Tensor) {
    const size = sizeOf(sizes);
    const attrs = { shape: [4 * Math.ceil(size / 4)], distribution, range, stream: { key: NO_KEY, call } };
    return Random([randomKey(seed)], attrs)
      .slice(0, size)
      .reshape(sizes);
  }
  const stream =
    seed === undefined ? startingAt(reserveDraws(1), { call: 1 }) : { key: keyOf(seed), call: 0 };
  return Random([], { shape: sizes, distribution, range, stream });
}

/** 64 random bits for each element. */
const randomBits = (shape: Shape, seed: Seed | undefined): Tensor =>
  bitcast(asTensor(draw('integer', [...shapeOf(shape), 4], seed, 2 ** 16), 'uint16'), 'uint64');

function integersIn(shape: Shape, minval: number, maxval: number, dtype: DType, seed?: Seed): Tensor {
  const range = integerOf('maxval', maxval) - integerOf('minval', minval);
  if (range <= 0 || !holds(dtype, minval) || !holds(dtype, BigInt(maxval) - 1n))
    throw invalid(`from ${minval} up to ${maxval} is not a range of ${dtype} values`);
  // An int32 draw from a range past 2³¹ is right in its bits, which are those of a uint32.
  const offsets =
    range < 2 ** 32
      ? asTensor(draw('integer', shape, seed, range | 0), isWide(dtype) ? 'uint32' : 'int32')
      : range < 2 ** 64
        ? uncheckedMod(randomBits(shape, seed), range)
        : randomBits(shape, seed);
  return add(asTensor(offsets, dtype), minval);
}

/** int32 numbers from `minval` up to `maxval`, without `maxval` itself. */
export const randomUniformInt = op(
  'randomUniformInt',
  (shape: Shape, minval: number, maxval: number, seed?: Seed): Tensor =>
    integersIn(shape, minval, maxval, 'int32', seed),
);

/** The largest value of a float dtype that is below `x`. */
function floatBelow(x: number, dtype: DType): number {
  const { buffer } = flatten(x, dtype).data;
  const [nearest] = arrayOf(dtype, buffer) as Float32Array;
  if (nearest === 0) return dtype === 'float16' ? -(2 ** -24) : -(2 ** -126);
  // A float's neighbours have the neighbouring bits.
  const bits = new { 2: Int16Array, 4: Int32Array, 8: BigInt64Array }[buffer.byteLength as 2](buffer);
  if (nearest >= x && nearest > 0) bits[0]--;
  else if (nearest >= x) bits[0]++;
  return arrayOf(dtype, buffer)[0] as number;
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
    if (isInteger(oneOf('the dtype', dtype, NUMBERS))) return integersIn(shape, minval, maxval, dtype, seed);
    const range = finiteOf('maxval', maxval) - finiteOf('minval', minval);
    if (range < 0) throw invalid(`minval ${minval} is above maxval ${maxval}`);
    const unit = isWide(dtype)
      ? mul(asTensor(rightShift(randomBits(shape, seed), 11), dtype), 2 ** -53)
      : draw('uniform', shape, seed);
    if (minval === 0 && maxval === 1 && unit.dtype === dtype) return unit;
    // Rounding could otherwise reach the bound.
    return minimum(
      asTensor(add(mul(unit, range), minval), dtype),
      Math.max(floatBelow(maxval, dtype), minval),
    );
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
      const isDouble = oneOf('the dtype', dtype, NUMBERS) === 'float64';
      const standard = asTensor(draw(distribution, shape, seed), isDouble ? dtype : 'float32');
      const isStandard = finiteOf('mean', mean) === 0 && stdDev === 1;
      const values = isStandard ? standard : add(mul(standard, finiteOf('stdDev', stdDev)), mean);
      return asTensor(isInteger(dtype) ? round(values) : values, dtype);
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
