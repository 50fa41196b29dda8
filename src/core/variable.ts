import { inferSpecs } from '../protocol/primitives/index.js';
import type { StepChecks } from '../protocol/primitives/storage.js';
import { invalid, show } from '../protocol/status.js';
import { brought, dispatch, enqueue, handlesOf, tensorsOf, unpacked, withRecorders } from './dispatch.js';
import type { Handle } from './handle.js';
import { op } from './op.js';
import { promoted, upload, type TensorLike } from './operands.js';
import { onDevice } from './placement.js';
import { Tensor } from './tensor.js';
import { tracing, withTracer } from './tracing.js';
import { flatten } from './values.js';

/** A tensor whose value can be replaced. An op sees the value that it had when the op was called. */
export class Variable extends Tensor {
  /** @internal Called before each use of its value, while a cluster may have a newer one. */
  beforeUse: (() => void) | undefined;
  readonly #key: number;
  #trainable: boolean;

  /** @internal */
  constructor(
    initial: Tensor,
    trainable: boolean,
    readonly name: string | undefined,
  ) {
    const { handle } = tracing.current?.evaluate(initial.handle) ?? initial;
    const [first] = withTracer(undefined, () => enqueue('Variable', [handle], undefined));
    super(first);
    this.#key = first.key;
    this.#trainable = trainable;
    first.variable = this;
    this.kept = true;
  }

  /** Whether tapes watch it without being asked, and optimizers update it. A jitted function follows a change. */
  get trainable(): boolean {
    const trainable = this.#trainable;
    tracing.current?.assume(() => this.#trainable === trainable, this);
    return trainable;
  }

  set trainable(trainable: boolean) {
    // A function that sets it does not depend on what it was before the call.
    tracing.current?.assume(() => true, this);
    this.#trainable = trainable;
  }

  /** @internal */
  override get handle(): Handle {
    this.beforeUse?.();
    return tracing.current?.read(this) ?? super.handle;
  }

  /** @internal All the values that it holds share one gradient key. */
  override set handle(next: Handle) {
    next.key = this.#key;
    next.variable = this;
    if (tracing.current) tracing.current.write(this, next);
    else super.handle = next;
  }

  /** Replaces the value with one of the same shape and dtype. */
  assign(value: TensorLike): void {
    assign(this, value);
  }

  assignAdd(delta: TensorLike): void {
    assignAdd(this, delta);
  }

  assignSub(delta: TensorLike): void {
    assignSub(this, delta);
  }

  override get [Symbol.toStringTag](): string {
    return 'Variable';
  }
}

export type Update = readonly [Variable, Tensor];

/**
 * Updates the variables of each device as one step: if any new value has failed there, all keep their old ones.
 * Neighbours of one shape share a kernel.
 */
export function assignAll(updates: readonly Update[]): void {
  for (const device of new Set(updates.map(([variable]) => variable.device)))
    assignOnOneDevice(updates.filter(([variable]) => variable.device === device));
}

/** Blocks cannot be updated in place. The variable takes other blocks as they are, and for floats it is unpacked first. */
function replacePacked([variable, next]: Update, isTraining: boolean): void {
  if (isTraining || tracing.current) {
    const what = `the ${variable.quantization} variable of shape ${show(variable.shape)}`;
    throw invalid(
      `${what} cannot be trained, or assigned under jit. Freeze it, or cast its module to a float`,
    );
  }
  inferSpecs('Assign', [variable, next], undefined);
  const value = next.quantization ? brought(next, variable.handle.device) : unpacked(variable);
  [variable.handle] = enqueue('Variable', [value.handle], undefined);
}

/** With `checks` it is an optimizer's step, and gives the loss again if that is the first of `checked`. */
export function assignOnOneDevice(
  updates: readonly Update[],
  checked: readonly Tensor[] = [],
  checks?: StepChecks,
): Tensor[] {
  const { device } = updates[0][0].handle;
  for (const update of updates) if (update[0].quantization) replacePacked(update, checks !== undefined);
  const plain = updates.filter(([variable, next]) => !variable.quantization || !next.quantization);
  if (plain.length === 0) return [];
  const variables = plain.map(([variable]) => variable);
  const values = [...plain.map(([, next]) => next), ...checked].map((x) => unpacked(brought(x, device)));
  const outputs = enqueue(checks ? 'OptimizerStep' : 'Assign', handlesOf([...variables, ...values]), checks);
  variables.forEach((variable, i) => (variable.handle = outputs[i]));
  return tensorsOf(outputs.slice(variables.length));
}

function assignment(
  name: string,
  combine: (current: Tensor, value: Tensor) => Tensor,
): (variable: Variable, value: TensorLike) => void {
  return op(name, (variable: Variable, value: TensorLike): void => {
    // No gradient flows through an assignment, so a tape need not keep its arithmetic.
    const update = (): void => {
      const tensor = value instanceof Tensor ? value : upload(flatten(value, variable.dtype, true));
      assignAll([[variable, combine(variable, tensor)]]);
    };
    withRecorders([], () => onDevice(variable.handle.device, update));
  });
}

const arithmetic = (primitive: 'Add' | 'Sub', a: Tensor, b: Tensor): Tensor =>
  dispatch(primitive, promoted([a, b], 'int32'), undefined)[0];

const assign = assignment('assign', (_, value) => value);
const assignAdd = assignment('assignAdd', (current, delta) => arithmetic('Add', current, delta));
const assignSub = assignment('assignSub', (current, delta) => arithmetic('Sub', current, delta));
