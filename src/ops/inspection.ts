// Looking at values on the page: by coordinates, or as text.

import { dtypeOf, shapeOf } from '../core/arguments.js';
import { checking, op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { TensorData, TypedArray } from '../core/values.js';
import type { DType } from '../protocol/dtype.js';
import { indicesUpTo, sizeOf, type Shape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { tensor } from './creation.js';

/** Values on the page that can be read and changed by coordinates, and then made into a tensor. */
export class TensorBuffer {
  /** @internal */
  constructor(
    readonly shape: Shape,
    readonly dtype: DType,
    readonly values: TensorData[DType],
  ) {}

  get rank(): number {
    return this.shape.length;
  }

  get size(): number {
    return this.values.length;
  }

  get(...coordinates: number[]): number {
    return this.values[this.locToIndex(coordinates)];
  }

  set(value: number | boolean, ...coordinates: number[]): void {
    this.values[this.locToIndex(coordinates)] =
      this.dtype === 'bool' ? Number(Boolean(value)) : Number(value);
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

const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };

/** A buffer of zeros, or of a copy of `values`. */
export function buffer(
  shape: Shape,
  dtype?: DType | null,
  values?: TypedArray | readonly number[] | null,
): TensorBuffer {
  return checking('buffer', () => {
    const [sizes, type] = [shapeOf(shape), dtypeOf(dtype ?? 'float32')];
    const array = new ARRAYS[type](sizeOf(sizes));
    if (values && values.length !== array.length)
      throw invalid(`${values.length} values do not fit shape ${show(sizes)}`);
    if (values) array.set(values as ArrayLike<number>);
    return new TensorBuffer(sizes, type, array);
  });
}

export const bufferOf = (x: Tensor): Promise<TensorBuffer> =>
  x.data().then((data) => new TensorBuffer(x.shape, x.dtype, data));

/** A longer axis shows only this many places at each end. */
const SHOWN = { most: 20, atEachEnd: 3 };

function format(contents: TensorBuffer, axis = 0, start = 0): string {
  const { shape, dtype, values } = contents;
  if (axis === shape.length) {
    const value = values[start];
    return String(dtype === 'bool' ? value === 1 : dtype === 'int32' ? value : Number(value.toPrecision(7)));
  }
  const length = shape[axis];
  const ends = indicesUpTo(SHOWN.atEachEnd);
  const places =
    length > SHOWN.most ? [...ends, -1, ...ends.map((i) => length - ends.length + i)] : indicesUpTo(length);
  const stride = sizeOf(shape.slice(axis + 1));
  const entries = places.map((at) => (at < 0 ? '...' : format(contents, axis + 1, start + at * stride)));
  return `[${entries.join(axis === shape.length - 1 ? ', ' : `,\n${' '.repeat(axis + 1)}`)}]`;
}

const readForPrinting = op('print', (x: TensorLike) => bufferOf(asTensor(x)));

/** Logs the values as they are now, once they have arrived. `verbose` adds the dtype and the shape. */
export function print(x: TensorLike, verbose?: boolean | null): Promise<void> {
  return readForPrinting(x).then((contents) =>
    console.log(`Tensor${verbose ? ` ${contents.dtype} ${show(contents.shape)}` : ''}\n${format(contents)}`),
  );
}
