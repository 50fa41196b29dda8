// Converts between the arrays that users hold and the flat ones that a device stores.

import {
  DTYPES,
  isFloat,
  isInteger,
  promote,
  type DeviceArray,
  type DType,
  type TensorData,
} from '../protocol/dtype.js';
import { checkLimits, MAX_RANK, sizeOf, type Shape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';

/** Any typed array. */
export type TypedArray = ArrayBufferView & ArrayLike<number | bigint>;

/** A number or a boolean, a typed array, or arrays of these nested evenly. */
export type Values = number | boolean | TypedArray | readonly Values[];

export type NestedNumbers = number | NestedNumbers[];

/** The values in a device's bytes, as `data()` gives them. */
export function arrayOf(dtype: DType, bytes: ArrayBuffer): TensorData[DType] {
  const { HostArray, DeviceArray } = DTYPES[dtype];
  const stored = new DeviceArray(bytes);
  return HostArray === DeviceArray ? stored : new HostArray(stored);
}

export function nest(data: TensorData[DType], shape: Shape, start = 0): NestedNumbers {
  if (shape.length === 0) return data[start];
  if (shape.length === 1) return Array.from(data.subarray(start, start + shape[0]));
  const inner = shape.slice(1);
  const stride = sizeOf(inner);
  return Array.from({ length: shape[0] }, (_, i) => nest(data, inner, start + i * stride));
}

// Not `instanceof`, which fails for an array from another frame.
export const isTyped = (value: unknown): value is TypedArray =>
  ArrayBuffer.isView(value) && 'length' in value;
const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || isTyped(value);
const kindOf = (array: TypedArray): string => (array as Float32Array)[Symbol.toStringTag];

/** The shape that the first entries imply. `flatten` holds the rest to it. */
function shapeOfValues(values: unknown): number[] {
  const shape = [];
  for (let level = values; isList(level) && shape.length <= MAX_RANK; level = level[0])
    shape.push(level.length);
  checkLimits(shape);
  return shape;
}

/** One plain number or float array anywhere makes it float32. */
function dtypeOfValues(values: unknown, rank: number): DType {
  if (isTyped(values)) return kindOf(values).startsWith('Float') ? 'float32' : 'int32';
  if (!Array.isArray(values) || rank === 0) return typeof values === 'boolean' ? 'bool' : 'float32';
  let dtype: DType = values.length === 0 ? 'float32' : 'bool';
  for (let i = 0; i < values.length && !isFloat(dtype); i++) {
    const entry = dtypeOfValues(values[i], rank - 1);
    dtype = promote(dtype, entry);
  }
  return dtype;
}

export interface Flattened extends Spec {
  readonly data: DeviceArray;
}

/** Copies values into one flat array. int32 drops a fraction, unless they have to be `whole`. */
export function flatten(values: Values, wanted?: DType, whole = false): Flattened {
  const shape = shapeOfValues(values);
  const dtype = wanted ?? dtypeOfValues(values, shape.length);
  const data = new DTYPES[dtype].DeviceArray(sizeOf(shape));
  const { kind, lowest, highest } = DTYPES[dtype];
  const path: number[] = [];
  const place = (): string => (path.length > 0 ? `the entry at ${show(path)}` : 'the value');
  let at = 0;

  const convert = (value: unknown): number => {
    if (typeof value !== 'number' && typeof value !== 'boolean' && typeof value !== 'bigint') {
      if (isList(value))
        throw invalid(`the arrays are ragged: ${place()} is an array, where others are numbers`);
      const hint =
        path.length > 0 && typeof value === 'object' && value && 'dtype' in value
          ? '. Use stack to join tensors'
          : '';
      throw invalid(
        `${place()} is ${show(value)}, not a ${path.length > 0 ? 'number' : 'tensor, number or array'}${hint}`,
      );
    }
    const number = Number(value);
    if (kind !== 'integer') return kind === 'bool' ? Number(number !== 0) : number;
    if (!(number > lowest - 1 && number < highest + 1))
      throw invalid(`${place()} is ${value}, which ${dtype} cannot hold`);
    if (whole && !Number.isInteger(number)) throw invalid(`${place()} is ${value}, not a whole number`);
    return number;
  };

  const copy = (level: unknown): void => {
    const depth = path.length;
    if (depth === shape.length) return void (data[at++] = convert(level));
    if (!isList(level) || level.length !== shape[depth]) {
      const found = isList(level) ? `has ${level.length} entries` : `is ${show(level)}`;
      throw invalid(`the arrays are ragged: ${place()} ${found}, where others have ${shape[depth]} entries`);
    }
    const isRow = depth === shape.length - 1;
    if (isRow && isTyped(level) && fitsAsItIs(level, dtype)) {
      data.set(level as ArrayLike<number>, at);
      return void (at += level.length);
    }
    for (let i = 0; i < level.length; i++) {
      const entry = level[i];
      path[depth] = i;
      if (!isRow) copy(entry);
      else data[at++] = kind === 'float' && typeof entry === 'number' ? entry : convert(entry);
    }
    path.length = depth;
  };

  copy(values);
  return { dtype, shape, data };
}

function fitsAsItIs(array: TypedArray, dtype: DType): boolean {
  const kind = kindOf(array);
  return isFloat(dtype) ? !kind.startsWith('Big') : isInteger(dtype) && /^(Int|Uint8|Uint16)/.test(kind);
}
