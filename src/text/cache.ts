// The keys and values that one layer has computed for the tokens so far. The page knows how many those are.

import type { Tensor } from '../core/tensor.js';
import { dispose } from '../core/tidy.js';
import type { Variable } from '../core/variable.js';
import { variable, zeros } from '../ops/creation.js';
import type { Spec } from '../protocol/shape.js';

export class LayerCache {
  /** [1, heads, capacity, 2, size / 2], as the rotation gives them. So one kernel turns and stores them. */
  readonly #keys: Variable;
  /** [1, heads, capacity, size]. */
  readonly #values: Variable;

  /** It starts with what a smaller one holds. */
  constructor({ dtype, shape }: Spec, smaller?: LayerCache) {
    const grown = (empty: Tensor, held?: Variable): Variable =>
      variable(held ? empty.sliceUpdate(held, [0]) : empty, false);
    this.#keys = grown(zeros([...shape.slice(0, 3), 2, shape[3] / 2], dtype), smaller && smaller.#keys);
    this.#values = grown(zeros(shape, dtype), smaller && smaller.#values);
  }

  /** Writes in place from `position` on, and gives what attention takes. */
  extended(keys: Tensor, values: Tensor, position: Tensor): Record<'keys' | 'values' | 'keyLength', Tensor> {
    const write = (held: Variable, latest: Tensor): void =>
      held.assign(held.sliceUpdate(latest.cast(held.dtype), [0, 0, position]));
    write(this.#keys, keys);
    write(this.#values, values);
    return {
      keys: this.#keys.reshape(this.#values.shape),
      values: this.#values,
      keyLength: position.add(keys.shape[2]),
    };
  }

  dispose(): void {
    dispose([this.#keys, this.#values]);
  }
}
