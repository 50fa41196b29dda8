import { add, sub } from '../ops/arithmetic.js';
import { brought, enqueue, handlesOf, withRecorders } from './dispatch.js';
import type { Handle } from './handle.js';
import { op } from './op.js';
import { upload, type TensorLike } from './operands.js';
import { onDevice } from './placement.js';
import { Tensor } from './tensor.js';
import { tracing, withTracer } from './tracing.js';
import { flatten } from './values.js';

/** A tensor whose value can be replaced. An op sees the value that it had when the op was called. */
export class Variable extends Tensor {
  readonly #key: number;

  /** @internal */
  constructor(
    initial: Tensor,
    /** Whether tapes watch it without being asked, and optimizers update it. */
    public trainable: boolean,
    readonly name: string | undefined,
  ) {
    const { handle } = tracing.current?.evaluate(initial.handle) ?? initial;
    const [first] = withTracer(undefined, () => enqueue('Variable', [handle], undefined));
    super(first);
    this.#key = first.key;
    first.variable = this;
    this.kept = true;
  }

  /** @internal */
  override get handle(): Handle {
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

/**
 * Updates the variables of each device as one step: if any new value has failed there, all keep their old ones.
 * Neighbours of one shape share a kernel.
 */
export function assignAll(updates: readonly (readonly [Variable, Tensor])[]): void {
  const placed = updates.map(
    ([variable, value]) => [variable, brought(value, variable.handle.device).handle] as const,
  );
  for (const device of new Set(placed.map(([variable]) => variable.device))) {
    const own = placed.filter(([variable]) => variable.device === device);
    const current = handlesOf(own.map(([variable]) => variable));
    enqueue('Assign', [...current, ...own.map(([, next]) => next)], undefined).forEach((handle, i) => {
      own[i][0].handle = handle;
    });
  }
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

const assign = assignment('assign', (_, value) => value);
const assignAdd = assignment('assignAdd', (current, delta) => add(current, delta));
const assignSub = assignment('assignSub', (current, delta) => sub(current, delta));
