// What all optimizers share: taking the gradients, keeping state, and applying a step as one update.

import { withRules } from '../autodiff/custom-grad.js';
import type { Device } from '../core/device.js';
import { context, withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import type { Nested } from '../core/nested.js';
import { labelled } from '../core/op.js';
import { asTensor, constant, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { scoped } from '../core/scope.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { tracing, withTracer } from '../core/tracing.js';
import { assignAll, assignOnOneDevice, Variable, type Update } from '../core/variable.js';
import { add } from '../ops/arithmetic.js';
import { where } from '../ops/selection.js';
import { checkFunction, finiteOf } from '../protocol/arguments.js';
import { arithmeticOf, FLOAT32_MAX } from '../protocol/dtype.js';
import type { Spec } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';
import { clipByGlobalNorm, normLimitOf } from './clipping.js';
import { namedVariables, pairsOf, type Pair } from './gradients.js';
import { rateAt } from './learning-rate.js';
import { lossAndGradients } from './loss-gradients.js';
import { movedTo } from './moving.js';
import { checkable, failingWith, precisionOf, stateSpecs, unrounded, type Precision } from './precision.js';
import type { Schedule } from './schedules.js';
import { withStatistics } from './statistics.js';
import { weightedMeans, type Maybe } from './weighted-means.js';

/** The next value of a variable, and of each of its slots. No operand is a half. */
type Rule = (value: Tensor, gradient: Tensor, slots: readonly Tensor[], variable: Variable) => Tensor[];

export interface Method {
  readonly name: string;
  /** How many tensors of its own shape it keeps for each variable. They start as zeros. */
  readonly slots: number;
  /** Whether it squares the gradients, which must then be smaller than the root of the largest float. */
  readonly squares: boolean;
  /** Does the part of a step that all variables of the rate's precision share. `count` gives the number of this step, from 1. */
  begin(learningRate: Tensor, count: () => Tensor): Rule;
}

/** What the variables of one device have in common. */
interface Shared {
  /** On the device, so that a step which is left out does not count. */
  steps?: Variable;
  /** A traced step reads the rate from here, where it is not frozen. */
  readonly rates: Map<Precision, Variable>;
}

interface Prepared extends Pair {
  /** In the dtype that the step computes in. */
  readonly clipped: Tensor;
  /** What the device checks in the place of the gradient. */
  readonly checked: Tensor;
}

export interface OptimizerOptions {
  /** The default is 0.01 for `sgd`, and 0.001 for the others. */
  readonly learningRate?: number | Schedule;
  /** Scales the gradients of a step down, if need be, until their joint norm is this. */
  readonly globalClipNorm?: number;
}

const rateOf = (rate: unknown): number | Schedule =>
  typeof rate === 'function' ? (rate as Schedule) : finiteOf('learningRate', rate);

export interface OptimizerState {
  readonly method: Method;
  /** As `stateSpecs` describes them. */
  readonly slots: ReadonlyMap<Variable, readonly Variable[]>;
  /** The count of steps on each device. */
  readonly counters: readonly Variable[];
}

/** Each is made only once, so any trace may make it. */
const stateVariable = (spec: Spec, value = 0): Variable =>
  withTracer(undefined, () => new Variable(constant(spec, value), false, undefined));

/** Updates variables from their gradients. If the loss or a gradient fails or is not finite, the whole step is left out. */
export class Optimizer {
  #learningRate: number | Schedule;
  readonly #clipNorm: number | undefined;
  readonly #method: Method;
  readonly #slots = new Map<Variable, Variable[]>();
  readonly #shared = new Map<Device, Shared>();

  /** @internal */
  constructor(method: Method, { learningRate, globalClipNorm }: OptimizerOptions) {
    this.#method = method;
    this.#learningRate = rateOf(learningRate);
    this.#clipNorm = globalClipNorm === undefined ? undefined : normLimitOf('globalClipNorm', globalClipNorm);
  }

  /** A number may be changed between steps, jitted ones too. With a schedule it is NaN, and cannot be set. */
  get learningRate(): number {
    return typeof this.#learningRate === 'number' ? this.#learningRate : NaN;
  }

  set learningRate(rate: number) {
    checking(this.#method.name, () => {
      if (typeof this.#learningRate !== 'number')
        throw new GradwireError('FAILED_PRECONDITION', 'a schedule sets its learning rate');
      finiteOf('learningRate', rate);
    });
    for (const [device, shared] of this.#shared)
      if (!device.hasEnded) shared.rates.forEach((each) => each.assign(rate));
    this.#learningRate = rate;
  }

  /** Takes one step down the loss that `fn` returns, and gives that loss, which fails if the step is left out. It frees what else `fn` makes. */
  minimize(fn: () => Tensor, variables: Nested<Variable>): Tensor {
    return this.minimizeMean([fn], variables);
  }

  /** @internal The same for the mean of several losses, each of which is done with before the next. `weightOf` is asked after each. */
  minimizeMean(
    fns: readonly (() => Tensor)[],
    variables: Nested<Variable>,
    weightOf?: (index: number) => number | Tensor,
  ): Tensor {
    const names = checking('minimize', () => {
      fns.forEach(checkFunction);
      return new Map(namedVariables(variables));
    });
    const trainable = [...names.keys()].filter((variable) => variable.trainable);
    return tidy(() => {
      const differentiate = (fn: () => Tensor): Maybe[] => lossAndGradients(fn, names, trainable);
      const [[loss, ...gradients], statistics] = withStatistics(() =>
        fns.length === 1
          ? differentiate(fns[0])
          : weightedMeans(fns.map((fn, i) => () => [differentiate(fn), weightOf!(i)])),
      );
      const pairs = trainable.flatMap((variable, i) =>
        gradients[i] ? { variable, gradient: gradients[i], name: names.get(variable)! } : [],
      );
      if (trainable.length > 0 && pairs.length === 0) {
        const cause = 'the loss depends on none of the variables. Compute it inside the function';
        throw new GradwireError('FAILED_PRECONDITION', `minimize: ${cause}`);
      }
      const checked = checking('minimize', () => this.#step(pairs, loss!, statistics))!;
      if (context.recorders.length === 0) return checked;
      // No tape sees the step, so one around this call is told that the checked loss is the loss.
      return withRules('minimize', [loss!], [checked], { gradient: (dy) => [dy] })[0];
    });
  }

  /** Takes one step. The gradients are nested as the variables are, and a `null` is skipped. */
  applyGradients(gradients: Nested<TensorLike | null | undefined>, variables: Nested<Variable>): void {
    const step = (): void => void this.#step(withRecorders([], () => pairsOf(gradients, variables)));
    checking('applyGradients', () => scoped(step));
  }

  /** Frees the optimizer's state. A later step starts afresh. */
  dispose(): void {
    dispose([this.#slots, this.#shared]);
    this.#slots.clear();
    this.#shared.clear();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** @internal What a checkpoint holds. */
  get state(): OptimizerState {
    const counters = [...this.#shared].filter(([device]) => !device.hasEnded);
    return {
      method: this.#method,
      slots: new Map([...this.#slots].filter(([variable]) => !variable.isDisposed)),
      counters: counters.flatMap(([, { steps }]) => steps ?? []),
    };
  }

  /** @internal Makes them if need be. */
  slotsOf(variable: Variable): Variable[] {
    const slots =
      this.#slots.get(variable) ??
      onDevice(variable.handle.device, () =>
        stateSpecs(variable, this.#method.slots).map((spec) => stateVariable(spec)),
      );
    if (slots.length > 0) this.#slots.set(variable, slots);
    return slots;
  }

  /** @internal Makes it if need be. */
  counterOn(device: Device): Variable {
    const spec: Spec = { dtype: 'int32', shape: [] };
    return (this.#sharedOn(device).steps ??= onDevice(device, () => stateVariable(spec)));
  }

  /** @internal For state that has been brought back in a new engine. */
  follow(successorOf: (device: Device) => Device): void {
    const entries = [...this.#shared];
    this.#shared.clear();
    for (const [device, shared] of entries) {
      const isAlive = [shared.steps, ...shared.rates.values()].some(
        (variable) => variable?.placement?.hasEnded === false,
      );
      if (isAlive) this.#shared.set(successorOf(device), shared);
    }
  }

  #sharedOn(device: Device): Shared {
    const shared = [...this.#shared].find(([other]) => other.is(device) && !other.hasEnded)?.[1] ?? {
      rates: new Map(),
    };
    this.#shared.set(device, shared);
    return shared;
  }

  /** Gives the loss again, as a value that fails if the step is left out. */
  #step(pairs: readonly Pair[], loss?: Tensor, statistics: readonly Update[] = []): Tensor | undefined {
    const step = (): Tensor | undefined => {
      const gradients = pairs.map(({ variable, gradient }) =>
        onDevice(variable.handle.device, () => asTensor(gradient, arithmeticOf(variable.dtype))),
      );
      const clipped = this.#clipNorm ? clipByGlobalNorm(gradients, this.#clipNorm) : gradients;
      const all = pairs.map((pair, i) => ({
        ...pair,
        clipped: clipped[i],
        checked: onDevice(pair.variable.handle.device, () =>
          checkable(gradients[i], this.#limitBelow(Number.MAX_VALUE)),
        ),
      }));
      const ofLoss = loss && onDevice(loss.handle.device, () => checkable(loss));
      const names = new Set(pairs.map(({ variable }) => variable.device));
      const isSpread = names.size > 1 || pairs[0]?.variable.handle.device.interceptor;
      let checked = isSpread ? checkedEverywhere(all, ofLoss) : ofLoss;
      for (const name of names) {
        const own = all.filter(({ variable }) => variable.device === name);
        const { device } = own[0].variable.handle;
        const others = statistics.filter(([variable]) => variable.device === name);
        checked = onDevice(device, () =>
          this.#stepOn(device, own, checked && movedTo(device, checked), others),
        );
      }
      assignAll(statistics.filter(([variable]) => !names.has(variable.device)));
      if (!loss) return undefined;
      const { device } = loss.handle;
      return onDevice(device, () => failingWith(loss, movedTo(device, checked!)));
    };
    return labelled(this.#method.name, () => withRecorders([], step));
  }

  /** The largest gradient whose update is sure to be finite, in floats that go up to `largest`. */
  #limitBelow(largest: number): number {
    const limit = this.#method.squares
      ? Math.sqrt(largest) * 0.99
      : largest / Math.max(Math.abs(this.learningRate) || 1, 1);
    return (this.#clipNorm ?? Infinity) <= limit ? largest : limit;
  }

  #rateOn(shared: Shared, count: () => Tensor, dtype: Precision): Tensor {
    const given = this.#learningRate;
    if (typeof given === 'function') return rateAt(given, count().sub(1), dtype);
    if (!tracing.current) return asTensor(given, dtype);
    if (!shared.rates.has(dtype)) shared.rates.set(dtype, stateVariable({ dtype, shape: [] }, given));
    return shared.rates.get(dtype)!;
  }

  #updatesOf({ variable, clipped }: Prepared, rule: Rule): Update[] {
    const state = this.slotsOf(variable);
    const [slots, master] = [state.slice(0, this.#method.slots), state.at(this.#method.slots)];
    const next = rule(master ? unrounded(variable, master) : variable, clipped, slots, variable);
    const updates = [master ?? variable, ...slots].map((each, i): Update => [
      each,
      asTensor(next[i], each.dtype),
    ]);
    return master ? [...updates, [variable, asTensor(next[0], variable.dtype)]] : updates;
  }

  #stepOn(
    device: Device,
    pairs: readonly Prepared[],
    loss: Tensor | undefined,
    statistics: readonly Update[],
  ): Tensor | undefined {
    const shared = this.#sharedOn(device);
    const counting: [Variable, Tensor][] = [];
    const count = (): Tensor => {
      const steps = this.counterOn(device);
      counting[0] ??= [steps, add(steps, 1)];
      return counting[0][1];
    };
    const checked = pairs.map(({ name, checked }): [string, Tensor] => [`the gradient of ${name}`, checked]);
    const rules = new Map<Precision, Rule>();
    for (const precision of new Set(pairs.map(({ variable }) => precisionOf(variable.dtype)))) {
      const rate = this.#rateOn(shared, count, precision);
      rules.set(precision, this.#method.begin(rate, count));
      if (typeof this.#learningRate === 'function') checked.unshift(['the learning rate', checkable(rate)]);
    }
    const updates = pairs.flatMap((pair) =>
      this.#updatesOf(pair, rules.get(precisionOf(pair.variable.dtype))!),
    );
    if (loss) checked.unshift(['the loss', loss]);
    return assignOnOneDevice(
      [...updates, ...counting, ...statistics],
      checked.map(([, tensor]) => tensor),
      {
        checked: checked.map(([name]) => name),
        hasLoss: loss !== undefined,
        limit: this.#limitBelow(FLOAT32_MAX),
      },
    ).at(0);
  }
}

/** A device checks only its own gradients. This is the loss, or 0, as a value that fails if a gradient on any device is not finite. */
function checkedEverywhere(pairs: readonly Prepared[], loss: Tensor | undefined): Tensor {
  const found = pairs.map(({ variable, checked, name }) =>
    onDevice(variable.handle.device, () => checked.checkNumerics(`the gradient of ${name}`).isNaN().any()),
  );
  const { device } = (loss ?? pairs[0].variable).handle;
  const flags = found.map((flag) => movedTo(device, flag));
  return onDevice(device, () =>
    where(
      flags.reduce((any, flag) => any.logicalOr(flag)),
      0,
      loss ?? 0,
    ),
  );
}
