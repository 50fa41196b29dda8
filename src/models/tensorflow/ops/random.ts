// TensorFlow's stateful random ops. They draw from Gradwire's generator, so the distributions are the same and the
// values are not.

import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { randomNormal, randomUniform, truncatedNormal } from '../../../ops/random.js';
import { multinomial } from '../../../ops/sampling.js';
import { likeInput } from '../../foreign-op.js';
import { numberOf, numbersOf } from '../../shapes/known.js';
import { byAttribute, define, type TfOp, type TfOps } from './definition.js';

const random = (...parts: Parameters<typeof define>): TfOp => ({ ...define(...parts), isRandom: true });

const sampler = (draw: typeof randomUniform | typeof randomNormal): TfOp =>
  random(
    1,
    ([shape], { dtype = 'float' }) =>
      draw(numbersOf('the shape', shape), 0, 1, dtypeNamed(dtype) as 'float32'),
    byAttribute('dtype', 'float'),
  );

export const randomOps: TfOps = {
  RandomUniform: sampler(randomUniform),
  RandomStandardNormal: sampler(randomNormal),
  TruncatedNormal: sampler(truncatedNormal),
  RandomUniformInt: random(
    3,
    ([shape, ...bounds]) => {
      const [least, bound] = bounds.map((x) => numberOf('a bound', x));
      return randomUniform(numbersOf('the shape', shape), least, bound, bounds[0].dtype as 'int32');
    },
    likeInput(1),
  ),
  Multinomial: random(
    2,
    ([logits, count]) => multinomial(logits, numberOf('the number of samples', count)),
    byAttribute('output_dtype', 'int64'),
  ),
};
