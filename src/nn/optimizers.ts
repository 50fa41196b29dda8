// The update rules, as Keras has them. They are plain ops, which the planner fuses into one kernel a variable.

import { checking } from '../core/naming-errors.js';
import { asTensor } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import { add, div, divNoNan, mul, neg, sub } from '../ops/arithmetic.js';
import { expm1, sqrt } from '../ops/math.js';
import { checkFunction, finiteOf, optionsOf } from '../protocol/arguments.js';
import { invalid } from '../protocol/status.js';
import { Optimizer, type Method, type OptimizerOptions } from './optimizer.js';
import { realPart, squaredSize } from './precision.js';

const COMMON = ['learningRate', 'globalClipNorm'] as const;

function decayOf(name: string, value: number): number {
  if (finiteOf(name, value) < 0 || value >= 1) throw invalid(`${name} must be from 0 up to 1, not ${value}`);
  return value;
}

/** A float below this may be flushed to zero. */
const SMALLEST_NORMAL = 2 ** -126;

/** With no epsilon, a gradient of 0 would give 0 / 0. */
function divisionWith(epsilon: number): typeof div {
  if (finiteOf('epsilon', epsilon) < 0) throw invalid(`epsilon must not be negative, but is ${epsilon}`);
  return epsilon < SMALLEST_NORMAL ? divNoNan : div;
}

export interface SgdOptions extends OptimizerOptions {
  /** The default is 0. */
  readonly momentum?: number;
  readonly nesterov?: boolean;
}

/** Stochastic gradient descent, with momentum if asked. */
export function sgd(options?: SgdOptions | null): Optimizer {
  return checking('sgd', () => {
    const { momentum = 0, nesterov, ...common } = optionsOf(options, [...COMMON, 'momentum', 'nesterov']);
    const begin: Method['begin'] =
      (rate) =>
      (value, gradient, [velocity]) => {
        const step = mul(gradient, rate);
        if (!velocity) return [sub(value, step)];
        const next = sub(mul(velocity, momentum), step);
        return [add(value, nesterov ? sub(mul(next, momentum), step) : next), next];
      };
    const slots = decayOf('momentum', momentum) > 0 ? 1 : 0;
    return new Optimizer({ name: 'sgd', slots, squares: false, begin }, { learningRate: 0.01, ...common });
  });
}

export interface AdamOptions extends OptimizerOptions {
  /** The default is 0.9. */
  readonly beta1?: number;
  /** The default is 0.999. */
  readonly beta2?: number;
  /** The default is 1e-7. */
  readonly epsilon?: number;
}

const ADAM = [...COMMON, 'beta1', 'beta2', 'epsilon'] as const;

/** `1 - decay ** count`. As a difference, float32 would keep few of its digits in the first steps. */
const weightSoFar = (decay: number, count: Tensor): Tensor => neg(expm1(mul(count, Math.log(decay))));

const movingAverage = (average: Tensor, sample: Tensor, decay: number): Tensor =>
  add(average, mul(sub(sample, average), 1 - decay));

function adamWith(
  name: string,
  given: AdamOptions,
  weightDecayOf: (variable: Variable) => number,
): Optimizer {
  const [beta1, beta2] = [decayOf('beta1', given.beta1 ?? 0.9), decayOf('beta2', given.beta2 ?? 0.999)];
  const epsilon = given.epsilon ?? 1e-7;
  const divide = divisionWith(epsilon);
  const begin: Method['begin'] = (rate, count) => {
    const steps = asTensor(count(), rate.dtype);
    const stepSize = mul(div(sqrt(weightSoFar(beta2, steps)), weightSoFar(beta1, steps)), rate);
    return (value, gradient, slots, variable) => {
      const weightDecay = weightDecayOf(variable);
      const shrunk = weightDecay === 0 ? value : sub(value, mul(mul(value, weightDecay), rate));
      const mean = movingAverage(slots[0], gradient, beta1);
      const meanSquare = movingAverage(realPart(slots[1]), squaredSize(gradient), beta2);
      return [sub(shrunk, divide(mul(mean, stepSize), add(sqrt(meanSquare), epsilon))), mean, meanSquare];
    };
  };
  return new Optimizer({ name, slots: 2, squares: true, begin }, { learningRate: 0.001, ...given });
}

/** Adam (Kingma and Ba, 2015). */
export const adam = (options?: AdamOptions | null): Optimizer =>
  checking('adam', () => adamWith('adam', optionsOf(options, ADAM), () => 0));

export interface AdamWOptions extends AdamOptions {
  /** The default is 0.004. */
  readonly weightDecay?: number;
  /** Which variables decay, such as `({ rank }) => rank > 1`. By default all do. */
  readonly decays?: (variable: Variable) => boolean;
}

/** Adam with a decay of the weights that is apart from their gradients (Loshchilov and Hutter, 2019). */
export function adamW(options?: AdamWOptions | null): Optimizer {
  return checking('adamW', () => {
    const {
      weightDecay = 0.004,
      decays = () => true,
      ...rest
    } = optionsOf(options, [...ADAM, 'weightDecay', 'decays']);
    finiteOf('weightDecay', weightDecay);
    checkFunction(decays);
    return adamWith('adamW', rest, (variable) => (decays(variable) ? weightDecay : 0));
  });
}

export interface RmspropOptions extends OptimizerOptions {
  /** The default is 0.9. */
  readonly rho?: number;
  /** The default is 0. */
  readonly momentum?: number;
  /** The default is 1e-7. */
  readonly epsilon?: number;
  /** Divides by the gradients' deviation, and not by their root mean square. */
  readonly centered?: boolean;
}

/** Divides each gradient by the root of a moving mean of its squares. */
export function rmsprop(options?: RmspropOptions | null): Optimizer {
  return checking('rmsprop', () => {
    const {
      rho = 0.9,
      momentum = 0,
      epsilon = 1e-7,
      centered,
      ...common
    } = optionsOf(options, [...COMMON, 'rho', 'momentum', 'epsilon', 'centered']);
    decayOf('rho', rho);
    const divide = divisionWith(epsilon);
    const hasMomentum = decayOf('momentum', momentum) > 0;
    const begin: Method['begin'] = (rate) => (value, gradient, slots) => {
      const averages = [movingAverage(realPart(slots[0]), squaredSize(gradient), rho)];
      if (centered) averages.push(movingAverage(slots[1], gradient, rho));
      // Rounding can take a variance below 0.
      const spread = centered ? sub(averages[0], squaredSize(averages[1])).maximum(0) : averages[0];
      const step = divide(mul(gradient, rate), sqrt(add(spread, epsilon)));
      if (!hasMomentum) return [sub(value, step), ...averages];
      const velocity = add(mul(slots[averages.length], momentum), step);
      return [sub(value, velocity), ...averages, velocity];
    };
    const [name, averageCount] = centered ? ['centered rmsprop', 2] : ['rmsprop', 1];
    return new Optimizer(
      { name, slots: averageCount + Number(hasMomentum), squares: true, begin },
      { learningRate: 0.001, ...common },
    );
  });
}

export interface AdagradOptions extends OptimizerOptions {
  /** What the sums of squares start at. The default is 0.1. */
  readonly initialAccumulator?: number;
  /** The default is 1e-7. */
  readonly epsilon?: number;
}

/** Divides each gradient by the root of the sum of its squares so far. */
export function adagrad(options?: AdagradOptions | null): Optimizer {
  return checking('adagrad', () => {
    const {
      initialAccumulator = 0.1,
      epsilon = 1e-7,
      ...common
    } = optionsOf(options, [...COMMON, 'initialAccumulator', 'epsilon']);
    if (finiteOf('initialAccumulator', initialAccumulator) < 0)
      throw invalid(`initialAccumulator must not be negative, but is ${initialAccumulator}`);
    const divide = divisionWith(epsilon);
    const begin: Method['begin'] = (rate) => (value, gradient, slots) => {
      const squares = add(realPart(slots[0]), squaredSize(gradient));
      return [
        sub(value, divide(mul(gradient, rate), sqrt(add(squares, initialAccumulator + epsilon)))),
        squares,
      ];
    };
    return new Optimizer(
      { name: 'adagrad', slots: 1, squares: true, begin },
      { learningRate: 0.001, ...common },
    );
  });
}

export interface AdadeltaOptions extends OptimizerOptions {
  /** The default is 0.95. */
  readonly rho?: number;
  /** The default is 1e-7. */
  readonly epsilon?: number;
}

/** Scales each gradient by the size of its past steps over that of its past gradients. Its paper has a learning rate of 1. */
export function adadelta(options?: AdadeltaOptions | null): Optimizer {
  return checking('adadelta', () => {
    const { rho = 0.95, epsilon = 1e-7, ...common } = optionsOf(options, [...COMMON, 'rho', 'epsilon']);
    decayOf('rho', rho);
    const divide = divisionWith(epsilon);
    const begin: Method['begin'] = (rate) => (value, gradient, slots) => {
      const [gradients, steps] = [
        movingAverage(realPart(slots[0]), squaredSize(gradient), rho),
        realPart(slots[1]),
      ];
      const step = divide(mul(gradient, sqrt(add(steps, epsilon))), sqrt(add(gradients, epsilon)));
      return [sub(value, mul(step, rate)), gradients, movingAverage(steps, squaredSize(step), rho)];
    };
    return new Optimizer(
      { name: 'adadelta', slots: 2, squares: true, begin },
      { learningRate: 0.001, ...common },
    );
  });
}

/** Adam that divides by a decaying maximum of the gradients. */
export function adamax(options?: AdamOptions | null): Optimizer {
  return checking('adamax', () => {
    const { beta1 = 0.9, beta2 = 0.999, epsilon = 1e-7, ...common } = optionsOf(options, ADAM);
    const [divide] = [divisionWith(epsilon), decayOf('beta1', beta1), decayOf('beta2', beta2)];
    const begin: Method['begin'] = (rate, count) => {
      const stepSize = div(rate, weightSoFar(beta1, asTensor(count(), rate.dtype)));
      return (value, gradient, slots) => {
        const [mean, largest] = [
          movingAverage(slots[0], gradient, beta1),
          mul(realPart(slots[1]), beta2).maximum(gradient.abs()),
        ];
        return [sub(value, mul(divide(mean, add(largest, epsilon)), stepSize)), mean, largest];
      };
    };
    return new Optimizer(
      { name: 'adamax', slots: 2, squares: true, begin },
      { learningRate: 0.001, ...common },
    );
  });
}
