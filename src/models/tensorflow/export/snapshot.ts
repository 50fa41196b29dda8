// What a function closes over, as it is at the call. The caller may go on training while the export is written.

import { Handle } from '../../../core/handle.js';
import { Tensor } from '../../../core/tensor.js';
import { keep } from '../../../core/tidy.js';
import { Variable } from '../../../core/variable.js';
import type { Capture } from '../../../trace/trace.js';
import { Names } from './names.js';
import type { StoredVariable } from './objects.js';
import type { Contents } from './translate.js';

export class Snapshot {
  readonly variables: readonly Variable[];
  readonly stored: readonly StoredVariable[];
  /** Of `variables`. */
  readonly values: readonly Tensor[];

  readonly #constants: ReadonlyMap<Handle, Tensor>;

  constructor(captures: readonly Capture[]) {
    const share = (handle: Handle): Tensor => keep(new Tensor(handle));
    const distinct = [...new Set(captures)];
    const names = new Names();
    this.variables = distinct.filter((capture) => capture instanceof Variable);
    this.stored = this.variables.map(({ name, dtype, shape, trainable }) => ({
      name: names.take(String(name || 'variable')),
      dtype,
      shape,
      trainable: trainable && dtype === 'float32',
    }));
    this.values = this.variables.map(({ handle }) => share(handle));
    this.#constants = new Map(
      distinct.filter((capture) => capture instanceof Handle).map((handle) => [handle, share(handle)]),
    );
  }

  get constantBytes(): number {
    return [...this.#constants.values()].reduce(
      (sum, { dtype, size }) => sum + size * (dtype === 'bool' ? 1 : 4),
      0,
    );
  }

  /** The values of the tensors that are no variables. */
  async read(): Promise<Contents> {
    return new Map(
      await Promise.all([...this.#constants].map(async ([handle, x]) => [handle, await x.data()] as const)),
    );
  }

  dispose(): void {
    for (const tensor of [...this.values, ...this.#constants.values()]) tensor.dispose();
  }
}
