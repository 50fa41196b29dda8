// What all optimizers share: taking the gradients, keeping state, and applying a step as one update.

import { GradientTape, tensorLeaves, tensorResult } from '../autodiff/tape.js';
import { checkFunction, checkSynchronous, finiteOf } from '../core/arguments.js';
import type { Device } from '../core/device.js';
import { withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { mapLeaves, type Nested } from '../core/nested.js';
import { checking, labelled } from '../core/op.js';
import { asFloat, constant, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { scoped } from '../core/scope.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { assignAll, Variable } from '../core/variable.js';
import { add } from '../ops/arithmetic.js';
import type { DeviceChoice } from '../protocol/devices.js';
import { sameShape, type Spec } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';

/** The next value of a variable, and of each of its slots. */
export type Update = (value: Tensor, gradient: Tensor, slots: readonly Tensor[]) => Tensor[];

export interface Method {
  readonly name: string;
  /** How many tensors of its own shape it keeps for each variable. They start as zeros. */
  readonly slots: number;
  /** Does the part of a step that all variables share. `count` gives the number of this step, from 1. */
  begin(learningRate: number, count: () => Tensor): Update;
}

const zeroVariable = (spec: Spec): Variable => new Variable(constant(spec, 0), false, undefined);

/** Updates variables from their gradients. If a gradient fails on the device, the whole step is left out. */
export class Optimizer {
  /** It may be changed between steps. */
  learningRate: number;
  readonly #method: Method;
  readonly #slots = new Map<Variable, Variable[]>();
  /** On each device, so that a step which is left out there does not count. */
  readonly #steps = new Map<Device, Variable>();

  /** @internal */
  constructor(method: Method, learningRate: number) {
    this.#method = method;
    this.learningRate = learningRate;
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
    dispose([this.#slots, this.#steps]);
    this.#slots.clear();
    this.#steps.clear();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #step(gradients: ReadonlyMap<Variable, Tensor>): void {
    const counting = new Map<DeviceChoice, [Variable, Tensor]>();
    const countOn = (device: DeviceChoice): Tensor => {
      const [, kept] = [...this.#steps].find(([{ name }]) => name === device) ?? [];
      const steps = kept ?? zeroVariable({ dtype: 'int32', shape: [] });
      this.#steps.set(steps.handle.device, steps);
      if (!counting.has(device)) counting.set(device, [steps, add(steps, 1)]);
      return counting.get(device)![1];
    };
    const begun = new Map<DeviceChoice, Update>();
    const updateOn = (device: DeviceChoice): Update => {
      const update =
        begun.get(device) ??
        this.#method.begin(finiteOf('learningRate', this.learningRate), () => countOn(device));
      begun.set(device, update);
      return update;
    };
    const updatesOf = (variable: Variable, gradient: Tensor): (readonly [Variable, Tensor])[] => {
      const slots =
        this.#slots.get(variable) ?? Array.from({ length: this.#method.slots }, () => zeroVariable(variable));
      if (slots.length > 0) this.#slots.set(variable, slots);
      const next = updateOn(variable.device)(variable, gradient, slots);
      return [variable, ...slots].map((each, i) => [each, next[i]] as const);
    };
    const updates = [...gradients].flatMap(([variable, gradient]) =>
      onDevice(variable.handle.device, () => updatesOf(variable, gradient)),
    );
    assignAll([...updates, ...counting.values()]);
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
