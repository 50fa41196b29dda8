// What all optimizers share: taking the gradients, keeping state, and applying a step as one update.

import { GradientTape, tensorLeaves, tensorResult } from '../autodiff/tape.js';
import { checkFunction, checkSynchronous, finiteOf } from '../core/arguments.js';
import type { Device } from '../core/device.js';
import { withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { mapLeaves, type Nested } from '../core/nested.js';
import { checking, labelled } from '../core/op.js';
import { asFloat, checkRank, constant, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { scoped } from '../core/scope.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { tracing, withTracer } from '../core/tracing.js';
import { assignAll, Variable } from '../core/variable.js';
import { add } from '../ops/arithmetic.js';
import { sameShape, type Spec } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { clipByGlobalNorm, normLimitOf } from './clipping.js';
import type { Schedule } from './schedules.js';

/** The next value of a variable, and of each of its slots. */
export type Update = (value: Variable, gradient: Tensor, slots: readonly Tensor[]) => Tensor[];

export interface Method {
  readonly name: string;
  /** How many tensors of its own shape it keeps for each variable. They start as zeros. */
  readonly slots: number;
  /** Does the part of a step that all variables share. `count` gives the number of this step, from 1. */
  begin(learningRate: Tensor, count: () => Tensor): Update;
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

/** Updates variables from their gradients. If a gradient fails on the device, the whole step is left out. */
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

  /** Takes one step down the loss that `fn` returns, and gives that loss. It frees what else `fn` makes. */
  minimize(fn: () => Tensor, variables: Nested<Variable>): Tensor {
    const trainable = checking('minimize', () => {
      checkFunction(fn);
      return [...new Set(variablesIn(variables))].filter((variable) => variable.trainable);
    });
    const tape = new GradientTape({ watchVariables: false });
    try {
      return tidy(() => {
        tape.watch(trainable);
        const loss = tape.record(() => tensorResult('minimize', checkSynchronous('minimize', fn())));
        const gradients = tape.gradient(loss, trainable);
        if (trainable.length > 0 && gradients.every((gradient) => gradient === null)) {
          const cause = 'the loss depends on none of the variables. Compute it inside the function';
          throw new GradwireError('FAILED_PRECONDITION', `minimize: ${cause}`);
        }
        this.applyGradients(gradients, trainable);
        return loss;
      });
    } finally {
      tape.dispose();
    }
  }

  /** Takes one step. The gradients are nested as the variables are, and a `null` is skipped. */
  applyGradients(gradients: Nested<TensorLike | null | undefined>, variables: Nested<Variable>): void {
    const step = (): void => this.#step(pairsOf(gradients, variables));
    checking('applyGradients', () =>
      labelled(this.#method.name, () => withRecorders([], () => scoped(step))),
    );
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

  #step(gradients: ReadonlyMap<Variable, Tensor>): void {
    const pairs = [...(this.#clipNorm ? clipByGlobalNorm(gradients, this.#clipNorm) : gradients)];
    for (const name of new Set(pairs.map(([variable]) => variable.device))) {
      const own = pairs.filter(([variable]) => variable.device === name);
      const { device } = own[0][0].handle;
      onDevice(device, () => this.#stepOn(device, own));
    }
  }

  #rateOn(shared: Shared, count: () => Tensor): Tensor {
    const given = this.#learningRate;
    if (typeof given === 'function')
      return checkRank("the schedule's rate", asFloat(given(count().sub(1))), 0);
    return tracing.current
      ? (shared.rate ??= stateVariable({ dtype: 'float32', shape: [] }, given))
      : asFloat(given);
  }

  #stepOn(device: Device, gradients: readonly (readonly [Variable, Tensor])[]): void {
    const shared = this.#sharedOn(device);
    const counting: [Variable, Tensor][] = [];
    const count = (): Tensor => {
      const steps = this.counterOn(device);
      counting[0] ??= [steps, add(steps, 1)];
      return counting[0][1];
    };
    const update = this.#method.begin(this.#rateOn(shared, count), count);
    const updates = gradients.flatMap(([variable, gradient]) => {
      const slots = this.slotsOf(variable);
      const next = update(variable, gradient, slots);
      return [variable, ...slots].map((each, i) => [each, next[i]] as const);
    });
    assignAll([...updates, ...counting]);
  }
}

function variablesIn(variables: unknown): Variable[] {
  return tensorLeaves('the variables', variables).map((leaf) => {
    if (leaf instanceof Variable) return leaf;
    throw invalid(`only variables can be trained, not a ${leaf.toString()}. Make one with variable()`);
  });
}

function pairsOf(gradients: unknown, variables: unknown): Map<Variable, Tensor> {
  variablesIn(variables);
  const pairs = new Map<Variable, Tensor>();
  if (Array.isArray(variables) && Array.isArray(gradients) && gradients.length !== variables.length) {
    throw invalid(`there are ${gradients.length} gradients for ${variables.length} variables`);
  }
  const addPair = (leaf: unknown, given: unknown): void => {
    const variable = leaf as Variable;
    if (given === null || !variable.trainable || pairs.has(variable)) return;
    if (given === undefined)
      throw invalid(
        `${variable.name ?? 'a variable'} has no gradient. Nest them alike, and skip one with null`,
      );
    const gradient = onDevice(variable.handle.device, () => asFloat(given as TensorLike));
    if (!sameShape(gradient.shape, variable.shape)) {
      throw invalid(
        `${variable.name ?? 'a variable'} has shape ${show(variable.shape)}, but its gradient has ${show(gradient.shape)}`,
      );
    }
    pairs.set(variable, gradient);
  };
  mapLeaves(variables, addPair, gradients);
  return pairs;
}
