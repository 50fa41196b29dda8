import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import { mapLeaves, type Nested } from '../core/nested.js';
import type { TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { dispose, keep, tidy } from '../core/tidy.js';
import { identity } from '../ops/identity.js';
import { checkFunction } from '../protocol/arguments.js';
import { asSources, callWith, flattened, type Differentiable, type Given, type GradientOf } from './grad.js';
import { GradientTape, tensorResult } from './tape.js';

export interface Vjp<Result, X> {
  readonly value: Result;
  /** The gradient of each input, from gradients that are nested as the value is. It may be called many times. */
  pullBack(dy: Nested<TensorLike | null>): X[];
  /** Frees what `pullBack` needs. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** Calls `f(...primals)` once, and gives its value with the function that carries gradients back through it. */
export function vjp<Result extends Nested<Tensor>, X extends Differentiable = Tensor>(
  f: (...primals: X[]) => Result,
  primals: readonly Given<X>[],
): Vjp<Result, GradientOf<X>> {
  const [leaves, nest] = checking('vjp', () => (checkFunction(f), flattened(primals)));
  const tape = new GradientTape({ persistent: true, watchVariables: false });
  let [inputs, targets]: [Tensor[], unknown] = [[], undefined];
  const free = (): void => void [tape.dispose(), dispose([inputs, targets])];
  const held = (x: unknown): Tensor => keep(new Tensor(tensorResult('vjp', x).handle));
  try {
    const value = tidy(() => {
      inputs = checking('vjp', () => asSources(leaves)).map(held);
      tape.watch(inputs);
      const result = tape.record(() => callWith('vjp', (...tensors) => f(...(nest(tensors) as X[])), inputs));
      targets = mapLeaves(result, held);
      return mapLeaves(result, (y) => identity(y as Tensor)) as Result;
    });
    const pullBack = (dy: Nested<TensorLike | null>): X[] =>
      nest(tape.gradient(targets as Tensor, inputs, { outputGradients: dy, unconnected: 'zero' })) as X[];
    return { value, pullBack, dispose: free, [DISPOSE]: free } as unknown as Vjp<Result, GradientOf<X>>;
  } catch (error) {
    free();
    throw error;
  }
}
