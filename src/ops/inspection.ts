// Looking at values on the page: by coordinates, or as text.

import { checking } from '../core/naming-errors.js';
import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { primitiveWithOutputs } from '../core/primitive.js';
import { textOf } from '../core/printing.js';
import type { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import type { TypedArray } from '../core/values.js';
import { dtypeOf, shapeOf } from '../protocol/arguments.js';
import {
  DTYPES,
  isBool,
  isComplex,
  isInteger,
  isWide,
  type DefaultDType,
  type DType,
  type TensorData,
} from '../protocol/dtype.js';
import { sizeOf, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { tensor } from './creation.js';

const elementOf = (dtype: DType, value: number | bigint | boolean): number | bigint =>
  isInteger(dtype) && isWide(dtype) ? BigInt(value) : Number(isBool(dtype) ? Boolean(value) : value);

/** Values on the page that can be read and changed by coordinates, and then made into a tensor. */
export class TensorBuffer {
  /** @internal */
  constructor(
    readonly shape: Shape,
    readonly dtype: DType,
    readonly values: TensorData[DefaultDType],
  ) {
    if (isComplex(dtype)) throw invalid(`buffer: it does not take ${dtype}. Use one for each part`);
  }

  get rank(): number {
    return this.shape.length;
  }

  get size(): number {
    return this.values.length;
  }

  /** For int64 and uint64 it gives a bigint. */
  get<T extends number | bigint = number>(...coordinates: number[]): NoInfer<T> {
    return this.values[this.locToIndex(coordinates)] as T;
  }

  set(value: number | bigint | boolean, ...coordinates: number[]): void {
    this.values[this.locToIndex(coordinates)] = elementOf(this.dtype, value) as number;
  }

  /** The place in `values` of the element at the coordinates. */
  locToIndex(coordinates: readonly number[]): number {
    const { shape } = this;
    const fits = (at: number, axis: number): boolean => Number.isInteger(at) && at >= 0 && at < shape[axis];
    if (coordinates.length !== shape.length || !coordinates.every(fits)) {
      throw invalid(`buffer: the coordinates ${show(coordinates)} are outside shape ${show(shape)}`);
    }
    return coordinates.reduce((index, at, axis) => index * shape[axis] + at, 0);
  }

  indexToLoc(index: number): number[] {
    return this.shape.map((size, axis) => Math.floor(index / sizeOf(this.shape.slice(axis + 1))) % size);
  }

  toTensor(): Tensor {
    return tensor(this.values, this.shape, this.dtype);
  }
}

/** A buffer of zeros, or of a copy of `values`. */
export function buffer(
  shape: Shape,
  dtype?: DType | null,
  values?: TypedArray | readonly (number | bigint)[] | null,
): TensorBuffer {
  return checking('buffer', () => {
    const [sizes, type] = [shapeOf(shape), dtypeOf(dtype ?? 'float32')];
    const array = new DTYPES[type].HostArray(sizeOf(sizes)) as TensorData[DefaultDType];
    if (values && values.length !== array.length)
      throw invalid(`${values.length} values do not fit shape ${show(sizes)}`);
    if (values) array.forEach((_, i) => (array[i] = elementOf(type, values[i]) as number));
    return new TensorBuffer(sizes, type, array);
  });
}

export const bufferOf = (x: Tensor): Promise<TensorBuffer> =>
  x.data().then((data) => new TensorBuffer(x.shape, x.dtype, data));

const Print = primitiveWithOutputs('Print', null);

const printing = op('print', (x: TensorLike, verbose: boolean): Promise<void> => {
  const value = asTensor(x);
  if (!tracing.current) return value.data().then((data) => console.log(textOf(value, data, verbose)));
  Print([value], { verbose });
  return Promise.resolve();
});

/**
 * Logs the values as they are now, once they have arrived. `verbose` adds the dtype and the shape. Under `jit`, and in a
 * branch or a loop, it logs at each run.
 */
export function print(x: TensorLike, verbose?: boolean | null): Promise<void> {
  return printing(x, Boolean(verbose));
}
