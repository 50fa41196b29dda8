// A copy, in the page's memory, of all that `fit` keeps on its devices. It is uploaded again after a lost engine.

import type { Device } from '../../core/device.js';
import { connect } from '../../core/engine.js';
import type { Handle } from '../../core/handle.js';
import { upload } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';
import { deviceArrayOf, specOf } from '../../protocol/shape.js';

/** Makes a new tensor of what a handle held at the checkpoint. */
export type Remake = (handle: Handle) => Tensor;

export interface Holdings {
  readonly variables: Iterable<Variable>;
  /** The values that never change, such as the data. Every tensor that shares one of them comes back to life. */
  readonly constants: Iterable<Handle>;
  /** Values that may be freed before a restore, and that their owner then asks for. */
  readonly others: Iterable<Handle>;
}

export function successorOf({ name, connection }: Device): Device {
  return connect().deviceNamed(name === connection.defaultName ? 'auto' : name);
}

/** Points a handle from a lost engine at the value of `twin`, which is in the new one. */
function revive(handle: Handle, twin: Handle): void {
  [handle.device, handle.id] = [twin.device, twin.retain().id];
  // The ledger watches the twin, so that must live as long, and must not be freed a second time.
  (handle.onRelease ??= []).push(() => (twin.references = 0));
}

/** A value never changes, so a copy that an earlier checkpoint or run has made serves while it is still there. */
const copies = new WeakMap<Handle, WeakRef<ArrayBuffer>>();

export class Checkpoint {
  /** Resolves when every value has arrived. */
  readonly complete: Promise<unknown>;
  readonly #bytes = new Map<Handle, ArrayBuffer>();
  readonly #variables: (readonly [Variable, Handle])[];
  readonly #constants: Handle[];

  constructor({ variables, constants, others }: Holdings) {
    const alive = [...variables].filter(({ isDisposed }) => !isDisposed);
    this.#variables = alive.map((variable) => [variable, variable.handle]);
    this.#constants = [...constants].filter(({ references, device }) => references > 0 && !device.hasEnded);
    const handles = new Set([...this.#variables.map(([, handle]) => handle), ...this.#constants, ...others]);
    const copy = async (handle: Handle): Promise<void> => {
      const bytes = copies.get(handle)?.deref() ?? (await handle.device.connection.read(handle));
      this.#bytes.set(handle, bytes);
      copies.set(handle, new WeakRef(bytes));
    };
    this.complete = Promise.all([...handles].map(copy));
  }

  /** The caller's scope frees what it makes. */
  restore(): Remake {
    const remake: Remake = (handle) => {
      const data = deviceArrayOf(handle, this.#bytes.get(handle)!.slice(0));
      return onDevice(successorOf(handle.device), () => upload({ ...specOf(handle), data }));
    };
    for (const [variable, handle] of this.#variables)
      if (!variable.isDisposed) variable.handle = remake(handle).handle;
    for (const handle of new Set(this.#constants))
      if (handle.references > 0) revive(handle, remake(handle).handle);
    return remake;
  }
}
