// What all optimizers share: taking the gradients, keeping state, and applying a step as one update.

import { withRules } from '../autodiff/custom-grad.js';
import { GradientTape, tensorResult } from '../autodiff/tape.js';
import type { Device } from '../core/device.js';
import { context, copyTo, withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import type { Nested } from '../core/nested.js';
import { labelled } from '../core/op.js';
import { asFloat, checkRank, constant, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { scoped } from '../core/scope.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { tracing, withTracer } from '../core/tracing.js';
import { assignAll, assignOnOneDevice, Variable, type Update } from '../core/variable.js';
import { add } from '../ops/arithmetic.js';
import { where } from '../ops/selection.js';
import { checkFunction, checkSynchronous, finiteOf } from '../protocol/arguments.js';
import { FLOAT32_MAX } from '../protocol/dtype.js';
import type { Spec } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';
import { clipByGlobalNorm, normLimitOf } from './clipping.js';
import { namedVariables, pairsOf, type Pair } from './gradients.js';
import { HiddenVariables } from './hidden-variables.js';
import type { Schedule } from './schedules.js';
import { withStatistics } from './statistics.js';

/** The next value of a variable, and of each of its slots. */
type Rule = (value: Variable, gradient: Tensor, slots: readonly Tensor[]) => Tensor[];

export interface Method {
  readonly name: string;
  /** How many tensors of its own shape it keeps for each variable. They start as zeros. */
  readonly slots: number;
  /** Whether it squares the gradients, which must then be smaller than the root of the largest float. */
  readonly squares: boolean;
  /** Does the part of a step that all variables share. `count` gives the number of this step, from 1. */
  begin(learningRate: Tensor, count: () => Tensor): Rule;
}

/** What the variables of one device have in common. */
interface Shared {
  /** On the device, so that a step which is left out does not count. */
  steps?: Variable;
  /** A traced step reads the rate from here, where it is not frozen. */
  rate?: Variable;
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
    for (const [device, shared] of this.#shared) if (!device.hasEnded) shared.rate?.assign(rate);
    this.#learningRate = rate;
  }

  /** Takes one step down the loss that `fn` returns, and gives that loss, which fails if the step is left out. It frees what else `fn` makes. */
  minimize(fn: () => Tensor, variables: Nested<Variable>): Tensor {
    const names = checking('minimize', () => {
      checkFunction(fn);
      return new Map(namedVariables(variables));
    });
    const trainable = [...names.keys()].filter((variable) => variable.trainable);
    const tape = new GradientTape({ watchVariables: false });
    const hidden = new HiddenVariables(names, tape);
    try {
      return tidy(() => {
        tape.watch(trainable);
        const forward = (): Tensor => tensorResult('minimize', checkSynchronous('minimize', fn()));
        const [loss, statistics] = withStatistics(() => hidden.lookingIn(() => tape.record(forward)));
        const [gradients, ofHidden] = tape.gradient(loss, [trainable, hidden.variables]);
        hidden.refuseIfUsed(ofHidden);
        const pairs = trainable.flatMap((variable, i) =>
          gradients[i] ? { variable, gradient: gradients[i], name: names.get(variable)! } : [],
        );
        if (trainable.length > 0 && pairs.length === 0) {
          const cause = 'the loss depends on none of the variables. Compute it inside the function';
          throw new GradwireError('FAILED_PRECONDITION', `minimize: ${cause}`);
        }
        const checked = checking('minimize', () => this.#step(pairs, loss, statistics))!;
        if (context.recorders.length === 0) return checked;
        // No tape sees the step, so one around this call is told that the checked loss is the loss.
        return withRules('minimize', [loss], [checked], { gradient: (dy) => [dy] })[0];
      });
    } finally {
      tape.dispose();
    }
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
        Array.from({ length: this.#method.slots }, () => stateVariable(variable)),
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
      const isAlive = [shared.steps, shared.rate].some((variable) => variable?.placement?.hasEnded === false);
      if (isAlive) this.#shared.set(successorOf(device), shared);
    }
  }

  #sharedOn(device: Device): Shared {
    const shared = [...this.#shared].find(([other]) => other.is(device) && !other.hasEnded)?.[1] ?? {};
    this.#shared.set(device, shared);
    return shared;
  }

  /** Gives the loss again, as a value that fails if the step is left out. */
  #step(pairs: readonly Pair[], loss?: Tensor, statistics: readonly Update[] = []): Tensor | undefined {
    const step = (): Tensor | undefined => {
      const gradients = pairs.map(({ gradient }) => gradient);
      const clipped = this.#clipNorm ? clipByGlobalNorm(gradients, this.#clipNorm) : gradients;
      const all = pairs.map((pair, i) => ({ ...pair, clipped: clipped[i] }));
      const names = new Set(pairs.map(({ variable }) => variable.device));
      const isSpread = names.size > 1 || pairs[0]?.variable.handle.device.interceptor;
      let checked = isSpread ? checkedEverywhere(pairs, loss) : loss;
      for (const name of names) {
        const own = all.filter(({ variable }) => variable.device === name);
        const { device } = own[0].variable.handle;
        const others = statistics.filter(([variable]) => variable.device === name);
        checked = onDevice(device, () =>
          this.#stepOn(device, own, checked && movedTo(device, checked), others),
        );
      }
      assignAll(statistics.filter(([variable]) => !names.has(variable.device)));
      return loss && checked && movedTo(loss.handle.device, checked);
    };
    return labelled(this.#method.name, () => withRecorders([], step));
  }

  /** The largest gradient whose update is sure to be finite. */
  get #limit(): number {
    const limit = this.#method.squares
      ? Math.sqrt(FLOAT32_MAX) * 0.99
      : FLOAT32_MAX / Math.max(Math.abs(this.learningRate) || 1, 1);
    return (this.#clipNorm ?? Infinity) <= limit ? FLOAT32_MAX : limit;
  }

  #rateOn(shared: Shared, count: () => Tensor): Tensor {
    const given = this.#learningRate;
    if (typeof given === 'function')
      return checkRank("the schedule's rate", asFloat(given(count().sub(1))), 0);
    return tracing.current
      ? (shared.rate ??= stateVariable({ dtype: 'float32', shape: [] }, given))
      : asFloat(given);
  }

  #stepOn(
    device: Device,
    pairs: readonly (Pair & { clipped: Tensor })[],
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
    const rate = this.#rateOn(shared, count);
    const update = this.#method.begin(rate, count);
    const updates = pairs.flatMap(({ variable, clipped }) => {
      const slots = this.slotsOf(variable);
      const next = update(variable, clipped, slots);
      return [variable, ...slots].map((each, i) => [each, next[i]] as const);
    });
    const checked = pairs.map(({ name, gradient }): [string, Tensor] => [
      `the gradient of ${name}`,
      gradient,
    ]);
    if (typeof this.#learningRate === 'function') checked.unshift(['the learning rate', rate]);
    if (loss) checked.unshift(['the loss', loss]);
    return assignOnOneDevice(
      [...updates, ...counting, ...statistics],
      checked.map(([, tensor]) => tensor),
      { checked: checked.map(([name]) => name), hasLoss: loss !== undefined, limit: this.#limit },
    ).at(0);
  }
}

/** A device checks only its own gradients. This is the loss, or 0, as a value that fails if a gradient on any device is not finite. */
function checkedEverywhere(pairs: readonly Pair[], loss: Tensor | undefined): Tensor {
  const found = pairs.map(({ variable, gradient, name }) =>
    onDevice(variable.handle.device, () => gradient.checkNumerics(`the gradient of ${name}`).isNaN().any()),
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

/** These copies are the optimizer's own, so the policy for mixed devices does not apply to them. */
const movedTo = (device: Device, x: Tensor): Tensor =>
  x.handle.device.is(device) ? x : copyTo(x, device.name);
