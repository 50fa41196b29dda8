// Typed arrays in and out, with a description of their layout.

import { op } from '../core/op.js';
import { asTensor, upload, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { dtypeOfValues, flatten, isTyped, type TypedArray } from '../core/values.js';
import { dtypeOf, optionsOf } from '../protocol/arguments.js';
import {
  DTYPES,
  isBool,
  isComplex,
  isHalf,
  type DefaultDType,
  type DeviceArray,
  type DType,
  type TensorData,
} from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
import { describe, locate, type Described, type Layout } from './layout.js';

export interface ArrayDescription extends Layout {
  /** The values, which are converted to the dtype. A complex number takes two entries, its real part first. */
  readonly data: TypedArray;
  /** By default float32 for an array of floats, and int32 for any other. */
  readonly dtype?: DType;
}

export interface ExportedArray<D extends DType = DefaultDType> extends Described {
  /** What `data()` gives. */
  readonly data: TensorData[D];
}

type Elements = DeviceArray & { readonly BYTES_PER_ELEMENT: number };

/** Whether the array's bytes are those that a device stores. A bool's bytes must first be made 0 or 1. */
function isStoredAs(data: Elements, dtype: DType): boolean {
  const kind: string = data[Symbol.toStringTag];
  if (isHalf(dtype)) return dtype === 'float16' && kind === 'Float16Array';
  return !isBool(dtype) && kind === DTYPES[dtype].DeviceArray.name;
}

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
    const dtype = description.dtype == null ? dtypeOfValues(data) : dtypeOf(description.dtype);
    const parts = isComplex(dtype) ? 2 : 1;
    const { shape, start, end } = locate(description, parts * data.BYTES_PER_ELEMENT, data.byteLength);
    const entries = data.subarray(parts * start, parts * end);
    // WebGPU takes no resizable buffer.
    const fitsAsItIs =
      isStoredAs(data, dtype) &&
      entries.length === data.length &&
      !('resizable' in data.buffer && data.buffer.resizable);
    if (transfer && fitsAsItIs)
      return upload({ dtype, shape, data: new DTYPES[dtype].DeviceArray(take(data).buffer) });
    const converted = flatten(entries, isComplex(dtype) ? 'float32' : dtype);
    if (transfer) take(data);
    return upload({ dtype, shape, data: converted.data });
  },
);

/** A fresh copy of the values, with their row-major description. Name the dtype, as for `data`, to get the array's type. */
export const exportArray = op(
  'exportArray',
  <D extends DType = DefaultDType>(x: TensorLike): Promise<ExportedArray<D>> => {
    const tensor = asTensor(x);
    return tensor.data<D>().then((data) => ({ ...describe(tensor), data }));
  },
);
