// Turns the bytes of one piece into values, from chunks of any length and alignment.

import { holds, isComplex, isFloat, type DeviceArray, type DType } from '../../protocol/dtype.js';
import { GradwireError } from '../../protocol/status.js';
import { crc32c, masked } from '../checksums.js';
import { damaged } from '../errors.js';
import { arrayFor, kindFor, type Converted, type Kind } from './elements.js';
import type { Piece, StridedDestination } from './entry.js';

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width)
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
}

/** A view with one entry for each element, so that the two parts of a complex number move together. */
const byElement = (dtype: DType, values: DeviceArray): DeviceArray =>
  isComplex(dtype) ? new BigUint64Array(values.buffer) : values;

/** Places values that start at the piece's element `first`. */
function scatter(
  values: DeviceArray,
  first: number,
  { offset, shape, strides }: StridedDestination,
  into: DeviceArray,
): void {
  const [length = 1, step = 1] = [shape.at(-1), strides.at(-1)];
  for (let i = 0; i < values.length;) {
    let at = offset;
    for (let axis = shape.length - 1, rest = first + i; axis >= 0; axis--) {
      at += (rest % shape[axis]) * strides[axis];
      rest = Math.floor(rest / shape[axis]);
    }
    const rowEnd = Math.min(i + length - ((first + i) % length), values.length);
    for (; i < rowEnd; i++, at += step) into[at] = values[i];
  }
}

function dequantise(
  values: Converted,
  dtype: DType,
  { scale, min }: NonNullable<Piece['quantisation']>,
): void {
  const isWhole = !isFloat(dtype);
  for (let i = 0; i < values.length; i++) {
    const value = isWhole ? Math.round(values[i] * scale + min) : values[i] * scale + min;
    if (!holds(dtype, value))
      throw new GradwireError('OUT_OF_RANGE', `the value ${value} does not fit in ${dtype}`);
    values[i] = value;
  }
}

export class Decoder {
  /** The start of an element that the last chunk cut. */
  #rest = new Uint8Array(0);
  #bytesDone = 0;
  #crc = 0;
  /** A value that does not fit its dtype is reported only if the checksum matches. Otherwise the file is damaged. */
  #rangeError: unknown;
  readonly #piece: Piece;
  readonly #dtype: DType;
  readonly #kind: Kind;
  readonly #into: DeviceArray;

  constructor(piece: Piece, dtype: DType, into: DeviceArray) {
    this.#piece = piece;
    this.#dtype = dtype;
    this.#kind = kindFor(piece.element, dtype);
    this.#into = byElement(dtype, into);
  }

  push(chunk: Uint8Array): void {
    const { isBigEndian, destination, checksum } = this.#piece;
    if (checksum !== undefined) this.#crc = crc32c(chunk, this.#crc);
    if (this.#kind.isAsOnDevice && !isBigEndian && !destination) {
      new Uint8Array(this.#into.buffer).set(chunk, this.#bytesDone);
      this.#bytesDone += chunk.length;
      return;
    }
    try {
      this.#convert(this.#wholeElements(chunk));
    } catch (error) {
      if (checksum === undefined) throw error;
      this.#rangeError ??= error;
    }
  }

  finish(): void {
    const { checksum } = this.#piece;
    if (checksum !== undefined && masked(this.#crc) !== checksum)
      throw damaged('its checksum does not match, so the file is corrupted');
    if (this.#rangeError) throw this.#rangeError;
  }

  #wholeElements(chunk: Uint8Array): Uint8Array {
    const { width } = this.#kind;
    let bytes = chunk;
    if (this.#rest.length > 0 || chunk.byteOffset % width !== 0 || this.#piece.isBigEndian) {
      bytes = new Uint8Array(this.#rest.length + chunk.length);
      bytes.set(this.#rest);
      bytes.set(chunk, this.#rest.length);
    }
    const whole = bytes.subarray(0, bytes.length - (bytes.length % width));
    this.#rest = new Uint8Array(bytes.subarray(whole.length));
    if (this.#piece.isBigEndian) swapBytes(whole, isComplex(this.#dtype) ? width / 2 : width);
    return whole;
  }

  #convert(bytes: Uint8Array): void {
    const { destination, quantisation } = this.#piece;
    const { dtype, width, convert } = this.#kind;
    const [first, count] = [this.#bytesDone / width, bytes.length / width];
    const values = destination
      ? byElement(dtype, arrayFor(dtype, count))
      : this.#into.subarray(first, first + count);
    this.#bytesDone += bytes.length;
    convert(bytes, values as Converted);
    if (quantisation) dequantise(values as Converted, this.#dtype, quantisation);
    if (destination) scatter(values, first, destination, this.#into);
  }
}
