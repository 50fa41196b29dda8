// The values of ONNX's tensors, which are raw bytes, a list for their dtype, or a part of another file.

import { TensorProto_DataLocation, type TensorProto } from 'onnx-buf';
import type { Flattened } from '../../../core/values.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import { arrayFor, STORED_KINDS, valuesIn } from '../../../io/weights/elements.js';
import { isCount, type Entry } from '../../../io/weights/entry.js';
import { DTYPES, isComplex, type DeviceArray } from '../../../protocol/dtype.js';
import { bytesOf, checkLimits, sizeOf, type Spec } from '../../../protocol/shape.js';
import { show } from '../../../protocol/status.js';
import { dtypeNumbered, typeName } from '../data-types.js';

export const isFourBit = ({ dataType }: TensorProto): boolean => /^u?int4$/.test(typeName(dataType));

export const isExternal = ({ dataLocation }: TensorProto): boolean =>
  dataLocation === TensorProto_DataLocation.EXTERNAL;

/** Values of 4 bits get a byte each. */
export function specOf(tensor: TensorProto): Spec {
  const shape = tensor.dims.map(Number);
  if (!shape.every(isCount)) throw damaged(`its shape ${show(shape)} is corrupted`);
  // A shape such as [0, 2 ** 40] has no elements, but no kernel could index it.
  checkLimits(shape.map((size) => size || 1));
  return {
    shape,
    dtype: isFourBit(tensor)
      ? typeName(tensor.dataType) === 'int4'
        ? 'int8'
        : 'uint8'
      : dtypeNumbered(tensor.dataType),
  };
}

function storedSpecOf(tensor: TensorProto): Spec {
  const spec = specOf(tensor);
  return isFourBit(tensor) ? { dtype: 'uint8', shape: [Math.ceil(sizeOf(spec.shape) / 2)] } : spec;
}

function checkCount(noun: string, { dtype, shape }: Spec, needed: number, given: number): void {
  if (needed !== given) throw damaged(`${dtype} ${show(shape)} takes ${needed} ${noun}, but it has ${given}`);
}

export function fromStored(tensor: TensorProto, stored: DeviceArray): Flattened {
  const spec = specOf(tensor);
  if (!isFourBit(tensor)) return { ...spec, data: stored };
  const [data, isSigned] = [arrayFor(spec.dtype, sizeOf(spec.shape)), spec.dtype === 'int8'];
  for (let i = 0; i < data.length; i++) {
    const code = ((stored[i >> 1] as number) >> (4 * (i & 1))) & 15;
    data[i] = isSigned ? (code ^ 8) - 8 : code;
  }
  return { ...spec, data };
}

export function embeddedValues(tensor: TensorProto): Flattened {
  const { rawData, floatData, int32Data, int64Data, doubleData, uint64Data } = tensor;
  const spec = storedSpecOf(tensor);
  const [{ dtype }, size] = [spec, sizeOf(spec.shape)];
  if (rawData.length > 0) {
    checkCount('bytes', spec, bytesOf(spec), rawData.length);
    return fromStored(tensor, valuesIn(STORED_KINDS[DTYPES[dtype].safetensors], rawData));
  }
  // `int32Data` holds all the narrower dtypes, and the bits of halves.
  const lists = {
    float32: floatData,
    complex64: floatData,
    float64: doubleData,
    int64: int64Data,
    uint64: uint64Data,
    uint32: uint64Data.map(Number),
  };
  const list =
    lists[dtype as keyof typeof lists] ??
    (dtype === 'bool' ? int32Data.map((value) => Number(value !== 0)) : int32Data);
  checkCount('values', spec, isComplex(dtype) ? 2 * size : size, list.length);
  const data = arrayFor(dtype, size);
  data.set(list as never);
  return fromStored(tensor, data);
}

/** `open` refuses a location that leads outside the model's folder. */
export function externalEntry(
  tensor: TensorProto,
  open: (location: string) => () => Promise<InputFile>,
): Entry {
  const [spec, fields] = [
    storedSpecOf(tensor),
    new Map(tensor.externalData.map(({ key, value }) => [key, value])),
  ];
  const [start, length] = [fields.get('offset') || 0, fields.get('length') || bytesOf(spec)].map(Number);
  if (!isCount(start)) throw damaged(`its offset ${quoted(fields.get('offset')!)} is corrupted`);
  checkCount('bytes', spec, bytesOf(spec), length);
  const piece = {
    file: open(fields.get('location') ?? ''),
    start,
    end: start + length,
    element: DTYPES[spec.dtype].safetensors,
  };
  return { name: tensor.name, ...spec, pieces: [piece] };
}
