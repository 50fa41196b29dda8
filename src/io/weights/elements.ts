// The kinds of element that files hold, and how each is converted to one of Gradwire's dtypes.

import { getFloat16 } from '@petamoriken/float16';
import {
  deviceBytes,
  DTYPE_NAMES,
  DTYPES,
  hostBytes,
  isBool,
  type DeviceArray,
  type DType,
} from '../../protocol/dtype.js';
import { GradwireError } from '../../protocol/status.js';

/** Writes the values of `bytes`, which are aligned and little-endian, to the start of `into`. */
type Convert = (bytes: Uint8Array, into: DeviceArray) => void;

interface Kind {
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

const halfOf = (bits: number): number => getFloat16(new DataView(Uint16Array.of(bits).buffer), 0, true);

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
  const kind = exact(dtype, DTYPES[dtype].HostArray as never);
  if (isBool(dtype)) return { ...kind, convert: fromBools };
  return { ...kind, isAsOnDevice: hostBytes(dtype) === deviceBytes(dtype) };
}

/** A kind of element, by its name in safetensors, such as `'BF16'`. */
export type Element = string;

/** Gradwire's own dtypes come last, so that each replaces any conversion of the same name. */
export const KINDS: Readonly<Record<Element, Kind>> = {
  F64: { dtype: 'float32', width: 8, convert: fromDoubles },
  F16: tabled(2, halfOf),
  BF16: tabled(2, (bits) => new Float32Array(Uint32Array.of(bits << 16).buffer)[0]),
  F8_E5M2: tabled(1, (bits) => halfOf(bits << 8)),
  F8_E4M3: tabled(1, e4m3Of),
  I8: exact('int32', Int8Array),
  U8: exact('int32', Uint8Array),
  I16: exact('int32', Int16Array),
  U16: exact('int32', Uint16Array),
  U32: { dtype: 'int32', width: 4, convert: fromUnsigned },
  I64: { dtype: 'int32', width: 8, convert: fromLongs(BigInt64Array, true) },
  U64: { dtype: 'int32', width: 8, convert: fromLongs(BigUint64Array, false) },
  ...Object.fromEntries(DTYPE_NAMES.map((dtype) => [DTYPES[dtype].safetensors, ownKind(dtype)])),
};

export const isElement = (name: unknown): name is Element =>
  typeof name === 'string' && Object.hasOwn(KINDS, name);

export const arrayFor = (dtype: DType, length: number): DeviceArray => new DTYPES[dtype].DeviceArray(length);

/** The values of little-endian bytes that are all in memory. */
export function valuesIn(element: Element, bytes: Uint8Array): DeviceArray {
  const { dtype, width, convert, isAsOnDevice } = KINDS[element];
  const values = arrayFor(dtype, Math.floor(bytes.length / width));
  const whole = bytes.subarray(0, values.length * width);
  if (isAsOnDevice) new Uint8Array(values.buffer).set(whole);
  else convert(whole.byteOffset % width === 0 ? whole : new Uint8Array(whole), values);
  return values;
}
