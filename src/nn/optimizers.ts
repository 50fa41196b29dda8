// The update rules, as Keras has them. They are plain ops, which the planner fuses into one kernel a variable.

import { finiteOf, optionsOf } from '../core/arguments.js';
import { checking } from '../core/op.js';
import type { Tensor } from '../core/tensor.js';
import { add, div, mul, sub } from '../ops/arithmetic.js';
import { expm1, neg, sqrt, square } from '../ops/math.js';
import { invalid } from '../protocol/status.js';
import { Optimizer, type Method } from './optimizer.js';

function decayOf(name: string, value: number): number {
  if (finiteOf(name, value) < 0 || value >= 1) throw invalid(`${name} must be from 0 up to 1, not ${value}`);
  return value;
}

export interface SgdOptions {
  /** The default is 0.01. */
  readonly learningRate?: number;
  /** The default is 0. */
  readonly momentum?: number;
  readonly nesterov?: boolean;
}

/** Stochastic gradient descent, with momentum if asked. */
export function sgd(options?: SgdOptions | null): Optimizer {
  return checking('sgd', () => {
    const {
      learningRate = 0.01,
      momentum = 0,
      nesterov,
    } = optionsOf(options, ['learningRate', 'momentum', 'nesterov']);
    const begin: Method['begin'] =
      (rate) =>
      (value, gradient, [velocity]) => {
        const step = mul(gradient, rate);
        if (!velocity) return [sub(value, step)];
        const next = sub(mul(velocity, momentum), step);
        return [add(value, nesterov ? sub(mul(next, momentum), step) : next), next];
      };
    const slots = decayOf('momentum', momentum) > 0 ? 1 : 0;
    return new Optimizer({ name: 'sgd', slots, begin }, finiteOf('learningRate', learningRate));
  });
}

export interface AdamOptions {
  /** The default is 0.001. */
  readonly learningRate?: number;
  /** The default is 0.9. */
  readonly beta1?: number;
  /** The default is 0.999. */
  readonly beta2?: number;
  /** The default is 1e-7. */
  readonly epsilon?: number;
}

/** `1 - decay ** count`. As a difference, float32 would keep few of its digits in the first steps. */
const weightSoFar = (decay: number, count: Tensor): Tensor => neg(expm1(mul(count, Math.log(decay))));

const movingAverage = (average: Tensor, sample: Tensor, decay: number): Tensor =>
  add(average, mul(sub(sample, average), 1 - decay));

/** Adam (Kingma and Ba, 2015). */
export function adam(options?: AdamOptions | null): Optimizer {
  return checking('adam', () => {
    const given = optionsOf(options, ['learningRate', 'beta1', 'beta2', 'epsilon']);
    const [beta1, beta2] = [decayOf('beta1', given.beta1 ?? 0.9), decayOf('beta2', given.beta2 ?? 0.999)];
    const epsilon = finiteOf('epsilon', given.epsilon ?? 1e-7);
    const begin: Method['begin'] = (rate, count) => {
      const stepSize = mul(div(sqrt(weightSoFar(beta2, count())), weightSoFar(beta1, count())), rate);
      return (value, gradient, slots) => {
        const mean = movingAverage(slots[0], gradient, beta1);
        const meanSquare = movingAverage(slots[1], square(gradient), beta2);
        return [sub(value, div(mul(mean, stepSize), add(sqrt(meanSquare), epsilon))), mean, meanSquare];
      };
    };
    return new Optimizer(
      { name: 'adam', slots: 2, begin },
      finiteOf('learningRate', given.learningRate ?? 0.001),
    );
  });
}
