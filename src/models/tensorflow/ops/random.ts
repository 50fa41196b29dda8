// TensorFlow's random ops. They draw from Gradwire's generator, so the distributions are the same and the values are not.

import { constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { randomNormal, randomUniform, randomUniformInt, truncatedNormal } from '../../../ops/random.js';
import { multinomial } from '../../../ops/sampling.js';
import { always } from '../../foreign-op.js';
import { knownValues, numberOf, numbersOf } from '../../shapes/known.js';
import { define, type TfOp, type TfOps } from './definition.js';

/** A constant seed gives the same values at each run. A seed from a variable is ignored, so each run draws new ones. */
const seedOf = (seed: Tensor | undefined): string | undefined => seed && knownValues(seed)?.join();

function sampler(draw: typeof randomUniform | typeof randomNormal, takes: number): TfOp {
  const run: TfOp['run'] = ([shape, seed]) =>
    draw(numbersOf('the shape', shape), 0, 1, 'float32', seedOf(seed));
  return { takes, run, gives: always('float32'), isRandom: true };
}

function integers(takes: number): TfOp {
  const run: TfOp['run'] = ([shape, ...rest]) => {
    const [least, bound] = rest.splice(-2).map((x) => numberOf('a bound', x));
    return randomUniformInt(numbersOf('the shape', shape), least, bound, seedOf(rest[0]));
  };
  return { takes, run, gives: always('int32'), isRandom: true };
}

export const randomOps: TfOps = {
  RandomUniform: sampler(randomUniform, 1),
  RandomStandardNormal: sampler(randomNormal, 1),
  TruncatedNormal: sampler(truncatedNormal, 1),
  RandomUniformInt: integers(3),
  Multinomial: {
    takes: 2,
    run: ([logits, count]) => multinomial(logits, numberOf('the number of samples', count)),
    gives: always('int32'),
    isRandom: true,
  },
  StatelessRandomGetKeyCounter: define(1, ([seed]) => [seed, seed], always('int32', 'int32')),
  StatelessRandomGetAlg: define(0, () => constant({ dtype: 'int32', shape: [] }, 1), always('int32')),
  StatelessRandomUniformV2: sampler(randomUniform, 4),
  StatelessRandomNormalV2: sampler(randomNormal, 4),
  StatelessTruncatedNormalV2: sampler(truncatedNormal, 4),
  StatelessRandomUniformIntV2: integers(6),
};
