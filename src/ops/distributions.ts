// Random ops that are made of the plain ones.

import { op } from '../core/op.js';
import { asTensor, checkRank, iota, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, checkFunction, finiteOf, integerOf, optionsOf, shapeOf } from '../protocol/arguments.js';
import { INT32_MAX, isInteger, type DType } from '../protocol/dtype.js';
import { sizeOf, type Shape } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';
import { tensor } from './creation.js';
import { randomUniform, randomUniformInt, type Seed } from './random.js';

/** A tensor of the values that a function of yours gives, one call each. */
export const rand = op(
  'rand',
  (shape: Shape, randFunction: () => number, dtype: DType = 'float32'): Tensor => {
    checkFunction(randFunction);
    return tensor(
      Array.from({ length: sizeOf(shapeOf(shape)) }, () => randFunction()),
      shape,
      dtype,
    );
  },
);

export interface PermutationOptions {
  /** The axis of a tensor to shuffle. The default is the first. */
  readonly axis?: number;
  /** Makes the order repeatable. */
  readonly seed?: Seed;
}

/** The int32 numbers below `x` in a random order, or the slices of a tensor so. */
export const randomPermutation = op(
  'randomPermutation',
  (x: TensorLike, options?: PermutationOptions): Tensor => {
    const { axis = 0, seed } = optionsOf(options, ['axis', 'seed']);
    const value =
      typeof x === 'number' ? iota(integerOf('the count', x, 0)) : checkRank('x', asTensor(x), 1, Infinity);
    // A tie keeps its order, so the keys have 62 bits, in two sorts.
    const [low, high] = randomUniformInt(
      [2, value.shape[axisOf(axis, value.rank)]],
      0,
      INT32_MAX,
      seed,
    ).unstack();
    return value.gather(low.argSort().gather(high.argSort()), axis);
  },
);

/** Marsaglia and Tsang's method takes 95% of its tries or more, so all of these fail less than once in 10¹⁰ values. */
const GAMMA_TRIES = 8;

/** Numbers from a gamma distribution of shape `alpha` and rate `beta`, whose mean is `alpha / beta`. */
export const randomGamma = op(
  'randomGamma',
  (
    shape: Shape,
    alpha: number,
    beta: number = 1,
    dtype: Exclude<DType, 'bool' | 'complex64'> = 'float32',
    seed?: Seed,
  ): Tensor => {
    if (finiteOf('alpha', alpha) <= 0 || finiteOf('beta', beta) <= 0)
      throw invalid(`alpha and beta must be above 0, not ${alpha} and ${beta}`);
    const units = randomUniform([3 * GAMMA_TRIES + 1, sizeOf(shapeOf(shape))], 0, 1, 'float32', seed)
      .neg()
      .add(1);
    const [radii, angles, tests, boost] = units.split([GAMMA_TRIES, GAMMA_TRIES, GAMMA_TRIES, 1]);
    const normal = radii
      .log()
      .mul(-2)
      .sqrt()
      .mul(angles.mul(2 * Math.PI).cos());
    const level = alpha + Number(alpha < 1) - 1 / 3;
    const logCube = normal
      .div(Math.sqrt(9 * level))
      .log1p()
      .mul(3);
    const isTaken = tests.log().less(logCube.sub(logCube.expm1()).mul(level).add(normal.square().mul(0.5)));
    const taken = logCube.where(isTaken, 0).takeAlongAxis(isTaken.toInt().argMax().expandDims(), 0);
    const values = (alpha < 1 ? taken.add(boost.log().div(alpha)) : taken)
      .exp()
      .mul(level / beta)
      .reshape(shape);
    return asTensor(isInteger(dtype) ? values.round() : values, dtype);
  },
);
