// Turns what an op was given into tensors of the dtypes that it needs.

import {
  arithmeticOf,
  holds,
  INT32_MAX,
  INT32_MIN,
  isBool,
  isComplex,
  isHalf,
  isInexact,
  isInteger,
  promote,
  type DefaultDType,
  type DType,
} from '../protocol/dtype.js';
import { specOf, type Shape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { dispatch } from './dispatch.js';
import { fromHalf, toHalf } from './halves.js';
import type { Handle } from './handle.js';
import { onDevice } from './placement.js';
import { primitive } from './primitive.js';
import { Tensor } from './tensor.js';
import { dtypeOfValues, flatten, onlyNumberIn, type Flattened, type Values } from './values.js';

/** Whatever an op takes as a tensor. */
export type TensorLike = Tensor | Values;

const Upload = primitive('Upload', null);
const Fill = primitive('Fill', null);
const Iota = primitive('Iota', null);
// Every gradient is converted to the dtype of its source.
const Cast = primitive('Cast', { kind: 'linear', gradient: (dy) => [dy] });

const SCALAR: Shape = Object.freeze([]);

/** A constant takes no memory until a kernel has to read it from there. */
export const constant = ({ dtype, shape }: Spec, value: number): Tensor =>
  Fill([], { dtype, shape, value: isHalf(dtype) ? fromHalf(dtype, toHalf(dtype, value)) : value });

/** A constant with the dtype, the shape and the device of a value. */
export const constantLike = (handle: Handle, value: number): Tensor =>
  onDevice(handle.device, () => constant(handle, value));

export const iota = (length: number): Tensor => Iota([], { length });

export function upload(values: Flattened, isBulk?: boolean): Tensor {
  const value = onlyNumberIn(values);
  return value === undefined
    ? Upload([], { ...specOf(values), data: values.data, isBulk })
    : constant(values, value);
}

/** With a dtype, converts to it. */
export function asTensor(x: TensorLike, dtype?: DType): Tensor {
  if (x instanceof Tensor) return dtype === undefined || x.dtype === dtype ? x : Cast([x], { dtype });
  if (typeof x === 'number' && holds(dtype ?? 'float32', x))
    return constant({ dtype: dtype ?? 'float32', shape: SCALAR }, dtype && !isInexact(dtype) ? x + 0 : x);
  return upload(flatten(x, dtype));
}

/** A float or a complex number. Whole numbers and bools become float32. */
export const asInexact = (x: TensorLike): Tensor =>
  x instanceof Tensor && isInexact(x.dtype) ? x : asTensor(x, 'float32');

/** The same, for an op that has no meaning for complex numbers. */
export const asFloat = (x: TensorLike): Tensor => checkReal(asInexact(x));

export function checkReal(x: Tensor): Tensor {
  if (isComplex(x.dtype)) throw invalid(`it does not take ${x.dtype}. Use real, imag or abs`);
  return x;
}

/** Arithmetic on bools gives int32. */
export function asNumeric(x: TensorLike): Tensor {
  const tensor = asTensor(x);
  return isBool(tensor.dtype) ? asTensor(tensor, 'int32') : tensor;
}

/** Kernels take int32 indices. One that is too large for that becomes the largest, so that it stays out of range. */
export function asIndices(x: TensorLike, name = 'indices'): Tensor {
  if (!(x instanceof Tensor)) return upload(flatten(x, 'int32', true));
  if (!isInteger(x.dtype))
    throw invalid(`the ${name} must be int32, not ${x.dtype}. Convert them with toInt`);
  const held = (op: 'Minimum' | 'Maximum', indices: Tensor, bound: number): Tensor =>
    arithmeticOf(x.dtype) !== 'int32' && holds(x.dtype, bound)
      ? dispatch(op, promoted([indices, bound]), undefined)[0]
      : indices;
  return asTensor(held('Maximum', held('Minimum', x, INT32_MAX), INT32_MIN), 'int32');
}

export function asCondition(x: TensorLike): Tensor {
  const tensor = asTensor(x);
  if (!isBool(tensor.dtype))
    throw invalid(`expected a bool tensor, not ${tensor.dtype}. Convert it with toBool`);
  return tensor;
}

/** A plain number takes the dtype beside it if that can hold it. Otherwise it counts as int32, or else as float32. */
function withNumber(dtype: DType, value: number): DType {
  if (isBool(dtype)) return 'float32';
  return holds(dtype, value) ? dtype : promote(dtype, holds('int32', value) ? 'int32' : 'float32');
}

/**
 * Converts all to the dtype that they promote to. If that is of a lower kind than `least`, as bool is beside int32 and an
 * integer beside float32, they are converted to `least`.
 */
export function promoted(operands: readonly TensorLike[], least: DefaultDType = 'bool'): Tensor[] {
  let dtype: DType = 'bool';
  for (const x of operands) if (x instanceof Tensor) dtype = promote(dtype, x.dtype);
  for (const x of operands)
    if (!(x instanceof Tensor) && typeof x !== 'number')
      dtype = promote(dtype, dtypeOfValues(x, isBool(dtype) ? 'float32' : dtype));
  for (const x of operands) if (typeof x === 'number') dtype = withNumber(dtype, x);
  if (isBool(dtype) || (least === 'float32' && isInteger(dtype))) dtype = least;
  return operands.map((x) => asTensor(x, dtype));
}

export const widened = (x: Tensor): Tensor => (isHalf(x.dtype) ? asTensor(x, 'float32') : x);

/** For an op of several steps. It does them on halves in float32, so that only its result is rounded, or overflows. */
export function roundedOnce(
  operands: readonly TensorLike[],
  steps: (...operands: Tensor[]) => Tensor,
  least: DefaultDType = 'float32',
): Tensor {
  const tensors = promoted(operands, least);
  const result = steps(...tensors.map(widened));
  return isHalf(tensors[0].dtype) ? asTensor(result, tensors[0].dtype) : result;
}

export function checkRank(name: string, x: Tensor, least: number, most = least): Tensor {
  if (x.rank >= least && x.rank <= most) return x;
  const ranks = most === least ? least : most === Infinity ? `${least} or more` : `${least} to ${most}`;
  throw invalid(`${name} must have rank ${ranks}, but has shape ${show(x.shape)}`);
}
