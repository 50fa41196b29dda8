// Turns what an op was given into tensors of the dtypes that it needs.

import { holds, isBool, isFloat, isInteger, promote, type DType } from '../protocol/dtype.js';
import type { Shape, Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import type { Handle } from './handle.js';
import { onDevice } from './placement.js';
import { primitive } from './primitive.js';
import { Tensor } from './tensor.js';
import { flatten, type Flattened, type Values } from './values.js';

/** Whatever an op takes as a tensor. */
export type TensorLike = Tensor | Values;

const Upload = primitive('Upload', null);
const Fill = primitive('Fill', null);
const Iota = primitive('Iota', null);
// There is one float type, so a cast always has whole numbers on one side.
const Cast = primitive('Cast', null);

const SCALAR: Shape = Object.freeze([]);

/** A constant takes no memory until a kernel has to read it from there. */
export const constant = ({ dtype, shape }: Spec, value: number): Tensor => Fill([], { dtype, shape, value });

/** A constant with the dtype, the shape and the device of a value. */
export const constantLike = (handle: Handle, value: number): Tensor =>
  onDevice(handle.device, () => constant(handle, value));

export const iota = (length: number): Tensor => Iota([], { length });

export function upload({ dtype, shape, data }: Flattened, isBulk?: boolean): Tensor {
  return data.length === 1 ? constant({ dtype, shape }, data[0]) : Upload([], { dtype, shape, data, isBulk });
}

/** With a dtype, converts to it. */
export function asTensor(x: TensorLike, dtype?: DType): Tensor {
  if (x instanceof Tensor) return dtype === undefined || x.dtype === dtype ? x : Cast([x], { dtype });
  if (typeof x === 'number' && (dtype === undefined || isFloat(dtype)))
    return constant({ dtype: dtype ?? 'float32', shape: SCALAR }, x);
  return upload(flatten(x, dtype));
}

export const asFloat = (x: TensorLike): Tensor => asTensor(x, 'float32');

/** Arithmetic on bools gives int32. */
export function asNumeric(x: TensorLike): Tensor {
  const tensor = asTensor(x);
  return isBool(tensor.dtype) ? asTensor(tensor, 'int32') : tensor;
}

export function asIndices(x: TensorLike, name = 'indices'): Tensor {
  if (!(x instanceof Tensor)) return upload(flatten(x, 'int32', true));
  if (!isInteger(x.dtype))
    throw invalid(`the ${name} must be int32, not ${x.dtype}. Convert them with toInt`);
  return x;
}

export function asCondition(x: TensorLike): Tensor {
  const tensor = asTensor(x);
  if (!isBool(tensor.dtype))
    throw invalid(`expected a bool tensor, not ${tensor.dtype}. Convert it with toBool`);
  return tensor;
}

/** Converts all to the widest of their dtypes, and to `least` at least. */
export function promoted(operands: readonly TensorLike[], least: DType = 'bool'): Tensor[] {
  const given = operands.map((x) => (typeof x === 'number' ? x : asTensor(x)));
  let dtype: DType = 'bool';
  for (const x of given) if (typeof x !== 'number') dtype = promote(dtype, x.dtype);
  for (const x of given) if (typeof x === 'number' && (isBool(dtype) || !holds(dtype, x))) dtype = 'float32';
  dtype = promote(dtype, least);
  return given.map((x) =>
    typeof x === 'number' ? constant({ dtype, shape: SCALAR }, x) : asTensor(x, dtype),
  );
}

export function checkRank(name: string, x: Tensor, least: number, most = least): Tensor {
  if (x.rank >= least && x.rank <= most) return x;
  const ranks = most === least ? least : most === Infinity ? `${least} or more` : `${least} to ${most}`;
  throw invalid(`${name} must have rank ${ranks}, but has shape ${show(x.shape)}`);
}
