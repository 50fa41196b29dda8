// ONNX's random ops. They have its distributions, but draw from Gradwire's generator.

import { constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { randomNormal, randomUniform } from '../../../ops/random.js';
import { where } from '../../../ops/selection.js';
import type { DType } from '../../../protocol/dtype.js';
import type { Shape } from '../../../protocol/shape.js';
import { knownValues } from '../../shapes/known.js';
import {
  byAttribute,
  define,
  inFloat32,
  NO_NUMBER,
  NO_NUMBERS,
  type OnnxOp,
  type OnnxOps,
} from './definition.js';

const RANDOM = { dtype: NO_NUMBER, seed: NO_NUMBER };

const TRAITS = {
  isRandom: true,
  gives: ([first = 'float32']: readonly DType[], attrs: object): DType[] =>
    byAttribute('dtype')([first], attrs),
};

const normal = (takes: number): OnnxOp =>
  define(
    takes,
    { ...RANDOM, shape: NO_NUMBERS, mean: 0, scale: 1 },
    ([like], { shape, mean, scale, seed }) =>
      randomNormal(like?.shape ?? shape, mean, scale, 'float32', seed),
    TRAITS,
  );

const uniform = (takes: number): OnnxOp =>
  define(
    takes,
    { ...RANDOM, shape: NO_NUMBERS, low: 0, high: 1 },
    ([like], attrs) => {
      const [dtype] = TRAITS.gives(like ? [like.dtype] : [], attrs);
      return randomUniform(like?.shape ?? attrs.shape, attrs.low, attrs.high, dtype as 'float32', attrs.seed);
    },
    TRAITS,
  );

const shares = (shape: Shape, seed: number | undefined): Tensor =>
  randomUniform(shape, 0, 1, 'float32', seed);

export const randomOps: OnnxOps = {
  RandomNormal: normal(0),
  RandomNormalLike: normal(1),
  RandomUniform: uniform(0),
  RandomUniformLike: uniform(1),
  Bernoulli: define(1, RANDOM, ([x], { seed }) => shares(x.shape, seed).less(x), TRAITS),
  Multinomial: define(
    1,
    { dtype: 6, seed: NO_NUMBER, sample_size: 1 },
    ([logits], { sample_size, seed }) => logits.multinomial(sample_size, seed),
    TRAITS,
  ),
  Dropout: inFloat32(
    define(
      [1, 3],
      { ratio: 0.5, seed: NO_NUMBER, is_test: 1 },
      ([x, ratio, isTraining], { seed }) => {
        if (!isTraining || knownValues(isTraining)?.[0] === 0)
          return [x, constant({ dtype: 'bool', shape: x.shape }, 1)];
        const rate = where(isTraining, ratio ?? 0.5, 0);
        const isKept = shares(x.shape, seed).greaterEqual(rate);
        return [x.div(rate.neg().add(1)).where(isKept, 0), isKept];
      },
      {
        isRandom: true,
        statistics: [1],
        gives: ([dtype], { opset }) => [dtype, opset < 10 ? dtype : 'bool'],
      },
    ),
  ),
};
