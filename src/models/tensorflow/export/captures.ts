// What a function closes over, as it is at the call. The caller may go on training while the export is written.

import { Handle } from '../../../core/handle.js';
import { Tensor } from '../../../core/tensor.js';
import { keep } from '../../../core/tidy.js';
import { Variable } from '../../../core/variable.js';
import { tooLarge } from '../../../io/errors.js';
import { DTYPES, isInexact, type DeviceArray } from '../../../protocol/dtype.js';
import { bytesOf, unpackedSpec } from '../../../protocol/shape.js';
import type { Capture } from '../../../trace/trace.js';
import { Names } from './names.js';
import type { VariableSpec } from './signature.js';
import type { Constants } from './translate.js';

/** Protobuf's limit on a message, less some room for the ops. */
const MOST_CONSTANT_BYTES = 2 ** 31 - 2 ** 26;

/** Unlike `data()`, this leaves a half as its 16 bits. */
export async function storedValuesOf(tensor: Tensor): Promise<DeviceArray> {
  const { dtype, handle } = tensor;
  return tensor.quantization
    ? tensor.data()
    : new DTYPES[dtype].DeviceArray(await handle.device.connection.read(handle));
}

export class Captures {
  readonly variables: readonly Variable[];
  readonly specs: readonly VariableSpec[];
  /** The value of each variable. */
  readonly values: readonly Tensor[];

  readonly #constants: ReadonlyMap<Handle, Tensor>;

  constructor(captures: readonly Capture[]) {
    const share = (handle: Handle): Tensor => keep(new Tensor(handle));
    const distinct = [...new Set(captures)];
    const names = new Names();
    this.variables = distinct.filter((capture) => capture instanceof Variable);
    this.specs = this.variables.map(({ name, dtype, shape, trainable }) => ({
      name: names.take(String(name || 'variable')),
      dtype,
      shape,
      trainable: trainable && isInexact(dtype),
    }));
    this.values = this.variables.map(({ handle }) => share(handle));
    this.#constants = new Map(
      distinct.filter((capture) => capture instanceof Handle).map((handle) => [handle, share(handle)]),
    );
  }

  /** The values of the tensors that are not variables. */
  async readConstants(): Promise<Constants> {
    const bytes = [...this.#constants.values()].reduce((sum, x) => sum + bytesOf(unpackedSpec(x)), 0);
    if (bytes > MOST_CONSTANT_BYTES)
      throw tooLarge(
        `the function closes over ${bytes} bytes of tensors, more than a graph can hold. Make them variables`,
      );
    return new Map(
      await Promise.all(
        [...this.#constants].map(async ([handle, x]) => [handle, await storedValuesOf(x)] as const),
      ),
    );
  }

  dispose(): void {
    for (const tensor of [...this.values, ...this.#constants.values()]) tensor.dispose();
  }
}
