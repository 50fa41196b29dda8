// Typed arrays in and out, with a description of their layout.

import { op } from '../core/op.js';
import { asTensor, upload, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { flatten, isTyped, type Flattened, type TypedArray } from '../core/values.js';
import { dtypeOf, optionsOf } from '../protocol/arguments.js';
import { DTYPE_NAMES, DTYPES, type DeviceArray, type DType, type TensorData } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
import { describe, locate, type Described, type Layout } from './layout.js';

export interface ArrayDescription extends Layout {
  readonly data: TypedArray;
  /** By default float32 for an array of floats, and int32 for any other. */
  readonly dtype?: DType;
}

export interface ExportedArray extends Described {
  readonly data: TensorData[DType];
}

type Elements = DeviceArray & { readonly BYTES_PER_ELEMENT: number };

/** By class name, the arrays that a device can store as they are. */
const DEVICE_ARRAYS: Readonly<Record<string, DType>> = Object.fromEntries(
  DTYPE_NAMES.filter((dtype) => DTYPES[dtype].HostArray === DTYPES[dtype].DeviceArray).map((dtype) => [
    DTYPES[dtype].HostArray.name,
    dtype,
  ]),
);

/** Takes the array's buffer away from the caller, at once. */
function take(data: Elements): Elements {
  const { buffer, byteLength } = data;
  if (byteLength !== buffer.byteLength) {
    throw invalid(
      `the array is ${byteLength} of its buffer's ${buffer.byteLength} bytes, and a transfer would take them all. ` +
        'Leave transfer out',
    );
  }
  let taken: Elements | undefined;
  try {
    taken = structuredClone(data, { transfer: [buffer] });
  } catch {
    // Some runtimes throw, and others copy, so the test is below.
  }
  if (taken && buffer.byteLength === 0) return taken;
  throw invalid(
    "the array's memory is shared or WebAssembly's, and cannot be transferred. Leave transfer out",
  );
}

/**
 * A tensor of the elements that the description names. They are copied, unless `transfer` gives the array's whole buffer
 * to the engine: the array is then empty at once. A call that throws takes nothing.
 */
export const importArray = op(
  'importArray',
  (description: ArrayDescription, options?: { readonly transfer?: boolean }): Tensor => {
    const { transfer } = optionsOf(options, ['transfer']);
    const data = description?.data as Elements;
    if (!isTyped(data)) throw invalid(`the data must be a typed array, not ${show(data)}`);
    const { shape, start, end } = locate(description, data.BYTES_PER_ELEMENT, data.byteLength);
    const own = DEVICE_ARRAYS[data[Symbol.toStringTag]];
    const dtype = description.dtype == null ? own : dtypeOf(description.dtype);
    // WebGPU takes no resizable buffer.
    const fitsAsItIs =
      own &&
      dtype === own &&
      end - start === data.length &&
      !('resizable' in data.buffer && data.buffer.resizable);
    if (transfer && fitsAsItIs) return upload({ dtype, shape, data: take(data) });
    const converted: Flattened = flatten(data.subarray(start, end), dtype);
    if (transfer) take(data);
    return upload({ ...converted, shape });
  },
);

/** A fresh copy of the values, with their row-major description. */
export const exportArray = op('exportArray', (x: TensorLike): Promise<ExportedArray> => {
  const tensor = asTensor(x);
  return tensor.data().then((data) => ({ ...describe(tensor), data }));
});
