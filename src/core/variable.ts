import { add, sub } from '../ops/arithmetic.js';
import { enqueue, handlesOf, withRecorders } from './dispatch.js';
import { op } from './op.js';
import { upload, type TensorLike } from './operands.js';
import { Tensor } from './tensor.js';
import { flatten } from './values.js';

/** A tensor whose value can be replaced. An op sees the value that it had when the op was called. */
export class Variable extends Tensor {
  /** @internal */
  constructor(
    initial: Tensor,
    /** Whether tapes watch it without being asked, and optimizers update it. */
    public trainable: boolean,
    readonly name: string | undefined,
  ) {
    super(enqueue('Variable', [initial.handle], undefined)[0]);
    this.handle.variable = this;
    this.kept = true;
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

/**
 * Updates several variables as one step: if any new value has failed on the device, all keep their old ones.
 * Neighbours of one shape share a kernel.
 */
export function assignAll(updates: readonly (readonly [Variable, Tensor])[]): void {
  if (updates.length === 0) return;
  const current = handlesOf(updates.map(([variable]) => variable));
  const next = handlesOf(updates.map(([, value]) => value));
  enqueue('Assign', [...current, ...next], undefined).forEach((handle, i) => {
    const [variable] = updates[i];
    handle.key = current[i].key;
    handle.variable = variable;
    variable.handle = handle;
  });
}

function assignment(
  name: string,
  combine: (current: Tensor, value: Tensor) => Tensor,
): (variable: Variable, value: TensorLike) => void {
  return op(name, (variable: Variable, value: TensorLike): void => {
    // No gradient flows through an assignment, so a tape need not keep its arithmetic.
    withRecorders([], () => {
      const tensor = value instanceof Tensor ? value : upload(flatten(value, variable.dtype, true));
      assignAll([[variable, combine(variable, tensor)]]);
    });
  });
}

const assign = assignment('assign', (_, value) => value);
const assignAdd = assignment('assignAdd', (current, delta) => add(current, delta));
const assignSub = assignment('assignSub', (current, delta) => sub(current, delta));
