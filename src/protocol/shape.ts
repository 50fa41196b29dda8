import { bytesPerElement, DTYPES, type DeviceArray, type DType } from './dtype.js';
import { packedBytes, type Quantization } from './quantization.js';
import { GradwireError, invalid, show } from './status.js';

/** The size of each axis. */
export type Shape = readonly number[];

/** All that is known of a value without computing it. */
export interface Spec {
  readonly dtype: DType;
  readonly shape: Shape;
  /** Set for a float32 value that is stored packed. */
  readonly quantization?: Quantization;
}

/** A plain copy of the spec of a tensor or a handle. */
export const specOf = ({ dtype, shape, quantization }: Spec): Spec =>
  quantization ? { dtype, shape, quantization } : { dtype, shape };

/** The spec of the same values as ordinary floats. */
export const unpackedSpec = ({ dtype, shape }: Spec): Spec => ({ dtype, shape });

export const MAX_RANK = 8;

/** Kernels index with 32-bit integers and need room to step past the end. */
export const MAX_SIZE = 2 ** 30;

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

/** The size of a value on a device, or in a file. */
export const bytesOf = ({ dtype, shape, quantization }: Spec): number =>
  quantization ? packedBytes(quantization, sizeOf(shape)) : sizeOf(shape) * bytesPerElement(dtype);

/** The array that an upload of these bytes takes. */
export const deviceArrayOf = ({ dtype, quantization }: Spec, bytes: ArrayBuffer): DeviceArray =>
  new DTYPES[quantization ? 'uint8' : dtype].DeviceArray(bytes);

export function sameShape(a: Shape, b: Shape): boolean {
  return a === b || (a.length === b.length && a.every((length, axis) => length === b[axis]));
}

export const indicesUpTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export const keepAsOnes = (shape: Shape, axes: readonly number[]): number[] =>
  shape.map((length, axis) => (axes.includes(axis) ? 1 : length));

export function checkLimits(shape: Shape): void {
  if (shape.length > MAX_RANK) throw invalid(`rank ${shape.length} is past the limit of ${MAX_RANK}`);
  if (sizeOf(shape) > MAX_SIZE) {
    const message = `shape ${show(shape)} has ${sizeOf(shape)} values, past the limit of ${MAX_SIZE}`;
    throw new GradwireError('RESOURCE_EXHAUSTED', message);
  }
}

/** A tensor takes about a kilobyte of the page's and the worker's heaps, which end the process when they are full. */
const MAX_PARTS = 2 ** 18;

/** Checks how many tensors one op is to make. */
export function countOfParts(count: number): number {
  if (!(count > MAX_PARTS)) return count;
  throw new GradwireError(
    'RESOURCE_EXHAUSTED',
    `it would make ${count} tensors, past the limit of ${MAX_PARTS}`,
  );
}

export function broadcastShapes(a: Shape, b: Shape): Shape {
  if (b.length === 0 || sameShape(a, b)) return a;
  if (a.length === 0) return b;
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  const extra = long.length - short.length;
  return long.map((length, axis) => {
    const other = axis < extra ? 1 : short[axis - extra];
    if (length === other || other === 1) return length;
    if (length === 1) return other;
    throw invalid(`shapes ${show(a)} and ${show(b)} do not broadcast`);
  });
}

export function broadcastsTo(from: Shape, to: Shape): boolean {
  const extra = to.length - from.length;
  return extra >= 0 && from.every((length, axis) => length === 1 || length === to[axis + extra]);
}

/** Sees a shape as three axes: all before `axis`, `axis` itself, and all after it. */
export function aroundAxis(shape: Shape, axis: number): { outer: number; length: number; inner: number } {
  return { outer: sizeOf(shape.slice(0, axis)), length: shape[axis], inner: sizeOf(shape.slice(axis + 1)) };
}
