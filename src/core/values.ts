// Converts between the arrays that users hold and the flat ones that a device stores.

import {
  DTYPES,
  holds,
  isBool,
  isComplex,
  isFloat,
  isHalf,
  isInexact,
  isInteger,
  isWide,
  promote,
  type DeviceArray,
  type DType,
  type TensorData,
} from '../protocol/dtype.js';
import { checkLimits, MAX_RANK, sizeOf, type Shape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { fromHalf, toHalf } from './halves.js';

/** Any typed array. */
export type TypedArray = ArrayBufferView & ArrayLike<number | bigint>;

/** A number, a bigint or a boolean, a typed array, or arrays of these nested evenly. */
export type Values = number | bigint | boolean | TypedArray | readonly Values[];

export type NestedNumbers = number | NestedNumbers[];

export type NestedBigInts = bigint | NestedBigInts[];

/** The values in a device's bytes, as `data()` gives them. */
export function arrayOf(dtype: DType, bytes: ArrayBuffer): TensorData[DType] {
  const stored = new DTYPES[dtype].DeviceArray(bytes);
  if (!isHalf(dtype)) return stored;
  const floats = new Float32Array(stored.length);
  for (let i = 0; i < floats.length; i++) floats[i] = fromHalf(dtype, stored[i] as number);
  return floats;
}

/** As in TensorFlow.js, the parts of complex numbers alternate along the last axis. */
export const shapeOfParts = ({ dtype, shape }: Spec): Shape =>
  isComplex(dtype) ? [...shape.slice(0, -1), 2 * (shape.at(-1) ?? 1)] : shape;

export function nest(data: TensorData[DType], shape: Shape, start = 0): unknown {
  if (shape.length === 0) return data[start];
  if (shape.length === 1) return Array.from<unknown>(data.subarray(start, start + shape[0]));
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

/** One plain number or float array anywhere makes it float32. A bigint counts as `ofBigInts`. */
export function dtypeOfValues(values: unknown, ofBigInts: DType = 'float32', rank = MAX_RANK): DType {
  if (isTyped(values)) return kindOf(values).startsWith('Float') ? 'float32' : 'int32';
  if (typeof values === 'bigint') return ofBigInts;
  if (!Array.isArray(values) || rank === 0) return typeof values === 'boolean' ? 'bool' : 'float32';
  let dtype: DType = values.length === 0 ? 'float32' : 'bool';
  for (let i = 0; i < values.length && !isFloat(dtype); i++)
    dtype = promote(dtype, dtypeOfValues(values[i], ofBigInts, rank - 1));
  return dtype;
}

export interface Flattened extends Spec {
  readonly data: DeviceArray;
}

/** Copies values into one flat array. An integer dtype drops a fraction, unless they have to be `whole`. */
export function flatten(values: Values, wanted?: DType, whole = false): Flattened {
  const shape = shapeOfValues(values);
  const dtype = wanted ?? dtypeOfValues(values, 'float32', shape.length);
  // A real number is the first of a complex number's two parts.
  const step = isComplex(dtype) ? 2 : 1;
  const data = new DTYPES[dtype].DeviceArray(step * sizeOf(shape));
  const takesNumbers = isInexact(dtype) && !isHalf(dtype);
  const path: number[] = [];
  const place = (): string => (path.length > 0 ? `the entry at ${show(path)}` : 'the value');
  let at = -step;

  const convert = (value: unknown): number | bigint => {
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
    if (!isInteger(dtype))
      return isBool(dtype) ? Number(number !== 0) : takesNumbers ? number : toHalf(dtype, number);
    const integer = typeof value === 'bigint' ? value : Math.trunc(number);
    if (!holds(dtype, integer)) throw invalid(`${place()} is ${value}, which ${dtype} cannot hold`);
    if (whole && !Number.isInteger(number)) throw invalid(`${place()} is ${value}, not a whole number`);
    return isWide(dtype) ? BigInt(integer) : Number(integer);
  };

  const copy = (level: unknown): void => {
    const depth = path.length;
    if (depth === shape.length) return void (data[(at += step)] = convert(level));
    if (!isList(level) || level.length !== shape[depth]) {
      const found = isList(level) ? `has ${level.length} entries` : `is ${show(level)}`;
      throw invalid(`the arrays are ragged: ${place()} ${found}, where others have ${shape[depth]} entries`);
    }
    const isRow = depth === shape.length - 1;
    if (isRow && isTyped(level) && fitsAsItIs(level, dtype)) {
      data.set(level as never, at + 1);
      return void (at += level.length);
    }
    for (let i = 0; i < level.length; i++) {
      const entry = level[i];
      path[depth] = i;
      if (!isRow) copy(entry);
      else data[(at += step)] = takesNumbers && typeof entry === 'number' ? entry : convert(entry);
    }
    path.length = depth;
  };

  copy(values);
  return { dtype, shape, data };
}

function fitsAsItIs(array: TypedArray, dtype: DType): boolean {
  const kind = kindOf(array);
  if (isFloat(dtype)) return !isHalf(dtype) && !kind.startsWith('Big');
  if (dtype === 'int32') return /^(Int|Uint8|Uint16)/.test(kind);
  return isInteger(dtype) && kind === DTYPES[dtype].HostArray.name;
}

/** The value of an array that has only one, if a plain number can stand for it exactly. */
export function onlyNumberIn({ dtype, shape, data }: Flattened): number | undefined {
  if (sizeOf(shape) !== 1 || !Object.is(data[1] ?? 0, 0)) return undefined;
  const [first] = data;
  if (typeof first === 'bigint') return BigInt(Number(first)) === first ? Number(first) : undefined;
  return isHalf(dtype) ? fromHalf(dtype, first) : first;
}
