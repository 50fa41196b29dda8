// The kinds of element that files hold, and how each is converted to one of Gradwire's dtypes.

import { fromHalf } from '../../core/halves.js';
import {
  bytesPerElement,
  DTYPE_NAMES,
  DTYPES,
  isBool,
  type DefaultDType,
  type DeviceArray,
  type DType,
  type TensorData,
} from '../../protocol/dtype.js';
import { GradwireError } from '../../protocol/status.js';

export type Converted = TensorData[DefaultDType];

/** Writes the values of `bytes`, which are aligned and little-endian, to the start of `into`. */
type Convert = (bytes: Uint8Array, into: Converted) => void;

export interface Kind {
  readonly dtype: DType;
  readonly width: number;
  readonly convert: Convert;
  /** Whether a device stores the same bytes, so that copying them is enough. */
  readonly isAsOnDevice?: boolean;
}

interface ViewClass<View> {
  new (buffer: ArrayBufferLike, offset: number, length: number): View;
  readonly BYTES_PER_ELEMENT: number;
}

const viewOf = <View>(View: ViewClass<View>, { buffer, byteOffset, length }: Uint8Array): View =>
  new View(buffer, byteOffset, length / View.BYTES_PER_ELEMENT);

const doesNotFit = (value: number | bigint, dtype: DType): GradwireError =>
  new GradwireError('OUT_OF_RANGE', `the value ${value} does not fit in ${dtype}`);

const exact = (dtype: DType, View: ViewClass<ArrayLike<number>>): Kind => ({
  dtype,
  width: View.BYTES_PER_ELEMENT,
  convert: (bytes, into) => into.set(viewOf(View, bytes)),
});

/** A float of one or two bytes has so few values that a table holds them all. */
function tabled(width: 1 | 2, valueOf: (bits: number) => number): Kind {
  let table: Float32Array | undefined;
  const convert: Convert = (bytes, into) => {
    const values = (table ??= Float32Array.from({ length: 256 ** width }, (_, bits) => valueOf(bits)));
    const codes = width === 1 ? bytes : viewOf(Uint16Array, bytes);
    for (let i = 0; i < codes.length; i++) into[i] = values[codes[i]];
  };
  return { dtype: 'float32', width, convert };
}

/** A float of 4 exponent bits and 3 fraction bits. It has no Infinity, and one NaN of each sign. */
function e4m3Of(bits: number): number {
  const [exponent, fraction] = [(bits >> 3) & 15, (bits & 7) / 8];
  const size = exponent === 0 ? fraction * 2 ** -6 : (1 + fraction) * 2 ** (exponent - 7);
  return (bits & 127) === 127 ? NaN : bits & 128 ? -size : size;
}

const fromDoubles: Convert = (bytes, into) => {
  const values = viewOf(Float64Array, bytes);
  into.set(values);
  for (let i = 0; i < values.length; i++)
    if (Math.abs(into[i]) === Infinity && into[i] !== values[i]) throw doesNotFit(values[i], 'float32');
};

const fromUnsigned: Convert = (bytes, into) => {
  const values = viewOf(Int32Array, bytes);
  for (let i = 0; i < values.length; i++) if (values[i] < 0) throw doesNotFit(values[i] >>> 0, 'int32');
  into.set(values);
};

const fromLongs =
  (View: ViewClass<ArrayLike<bigint>>, isSigned: boolean): Convert =>
  (bytes, into) => {
    const halves = viewOf(Int32Array, bytes);
    for (let i = 0; i < halves.length / 2; i++) {
      const low = (into[i] = halves[2 * i]);
      if (halves[2 * i + 1] !== low >> 31 || (low < 0 && !isSigned))
        throw doesNotFit(viewOf(View, bytes)[i], 'int32');
    }
  };

const fromBools: Convert = (bytes, into) => {
  for (let i = 0; i < bytes.length; i++) into[i] = bytes[i] === 0 ? 0 : 1;
};

function ownKind(dtype: DType): Kind {
  const width = bytesPerElement(dtype);
  if (isBool(dtype)) return { dtype, width, convert: fromBools };
  return {
    dtype,
    width,
    convert: (bytes, into) => new Uint8Array(into.buffer, into.byteOffset).set(bytes),
    isAsOnDevice: true,
  };
}

/** A kind of element, by its name in safetensors, such as `'BF16'`. */
export type Element = string;

/** By default, values are converted to float32, int32 or bool. */
export const KINDS: Readonly<Record<Element, Kind>> = {
  F64: { dtype: 'float32', width: 8, convert: fromDoubles },
  F16: tabled(2, (bits) => fromHalf('float16', bits)),
  BF16: tabled(2, (bits) => fromHalf('bfloat16', bits)),
  F8_E5M2: tabled(1, (bits) => fromHalf('float16', bits << 8)),
  F8_E4M3: tabled(1, e4m3Of),
  I8: exact('int32', Int8Array),
  U8: exact('int32', Uint8Array),
  I16: exact('int32', Int16Array),
  U16: exact('int32', Uint16Array),
  U32: { dtype: 'int32', width: 4, convert: fromUnsigned },
  I64: { dtype: 'int32', width: 8, convert: fromLongs(BigInt64Array, true) },
  U64: { dtype: 'int32', width: 8, convert: fromLongs(BigUint64Array, false) },
  F32: ownKind('float32'),
  I32: ownKind('int32'),
  BOOL: ownKind('bool'),
  C64: ownKind('complex64'),
};

/** Each keeps its own dtype, where Gradwire has that. */
export const STORED_KINDS: Readonly<Record<Element, Kind>> = {
  ...KINDS,
  ...Object.fromEntries(DTYPE_NAMES.map((dtype) => [DTYPES[dtype].safetensors, ownKind(dtype)])),
};

/** How to read an element into a tensor of this dtype, which is either its own or the default one. */
export const kindFor = (element: Element, dtype: DType): Kind =>
  (STORED_KINDS[element].dtype === dtype ? STORED_KINDS : KINDS)[element];

export const isElement = (name: unknown): name is Element =>
  typeof name === 'string' && Object.hasOwn(KINDS, name);

/** Room for `length` values, as a device stores them. */
export const arrayFor = (dtype: DType, length: number): DeviceArray =>
  new DTYPES[dtype].DeviceArray(new ArrayBuffer(length * bytesPerElement(dtype)));

/** The values of little-endian bytes that are all in memory. */
export function valuesIn({ dtype, width, convert, isAsOnDevice }: Kind, bytes: Uint8Array): DeviceArray {
  const length = Math.floor(bytes.length / width);
  const [values, whole] = [arrayFor(dtype, length), bytes.subarray(0, length * width)];
  convert(
    isAsOnDevice || whole.byteOffset % width === 0 ? whole : new Uint8Array(whole),
    values as Converted,
  );
  return values;
}
