// ONNX's dtypes, which a file gives as numbers.

import { DTYPE_NAMES, type DType } from '../../protocol/dtype.js';
import { GradwireError } from '../../protocol/status.js';

/** The index of each name is its number. Those that Gradwire has go by its own names. */
const NAMES =
  `undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64
  complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2`.split(
    /\s+/,
  );

export const typeName = (type: number): string => NAMES[type] ?? `number ${type}`;

export const findDType = (type: number): DType | undefined =>
  DTYPE_NAMES.find((dtype) => dtype === NAMES[type]);

export function dtypeNumbered(type: number): DType {
  const dtype = findDType(type);
  if (dtype) return dtype;
  throw new GradwireError('UNIMPLEMENTED', `Gradwire has no tensors of dtype ${typeName(type)}`);
}
