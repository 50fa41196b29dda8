// Turns the bytes of one piece into values, from chunks that may be cut and aligned anyhow.

import { isInt32, type DeviceArray } from '../../protocol/dtype.js';
import { GradwireError } from '../../protocol/status.js';
import { crc32c, masked } from '../checksums.js';
import { damaged } from '../errors.js';
import { arrayFor, KINDS } from './elements.js';
import type { Layout, Piece } from './entry.js';

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width)
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
}

/** Places values that start at the piece's element `first`. */
function scatter(
  values: DeviceArray,
  first: number,
  { offset, shape, strides }: Layout,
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

function dequantise(values: DeviceArray, { scale, min }: NonNullable<Piece['quantisation']>): void {
  const isWhole = values instanceof Int32Array;
  for (let i = 0; i < values.length; i++) {
    const value = isWhole ? Math.round(values[i] * scale + min) : values[i] * scale + min;
    if (isWhole && !isInt32(value))
      throw new GradwireError('OUT_OF_RANGE', `the value ${value} does not fit in int32`);
    values[i] = value;
  }
}

export class Decoder {
  /** The start of an element that the last chunk cut. */
  #rest = new Uint8Array(0);
  #bytesDone = 0;
  #crc = 0;
  /** Held back until the checksum has shown that the value is no mere damage. */
  #misfit: unknown;
  readonly #piece: Piece;
  readonly #into: DeviceArray;

  constructor(piece: Piece, into: DeviceArray) {
    this.#piece = piece;
    this.#into = into;
  }

  push(chunk: Uint8Array): void {
    const { element, isBigEndian, layout, checksum } = this.#piece;
    if (checksum !== undefined) this.#crc = crc32c(chunk, this.#crc);
    if ((element === 'F32' || element === 'I32') && !isBigEndian && !layout) {
      new Uint8Array(this.#into.buffer).set(chunk, this.#bytesDone);
      this.#bytesDone += chunk.length;
      return;
    }
    try {
      this.#convert(this.#wholeElements(chunk));
    } catch (error) {
      if (checksum === undefined) throw error;
      this.#misfit ??= error;
    }
  }

  finish(): void {
    const { checksum } = this.#piece;
    if (checksum !== undefined && masked(this.#crc) !== checksum)
      throw damaged('its checksum does not match, so the file is corrupted');
    if (this.#misfit) throw this.#misfit;
  }

  #wholeElements(chunk: Uint8Array): Uint8Array {
    const { width } = KINDS[this.#piece.element];
    let bytes = chunk;
    if (this.#rest.length > 0 || chunk.byteOffset % width !== 0 || this.#piece.isBigEndian) {
      bytes = new Uint8Array(this.#rest.length + chunk.length);
      bytes.set(this.#rest);
      bytes.set(chunk, this.#rest.length);
    }
    const whole = bytes.subarray(0, bytes.length - (bytes.length % width));
    this.#rest = new Uint8Array(bytes.subarray(whole.length));
    if (this.#piece.isBigEndian) swapBytes(whole, width);
    return whole;
  }

  #convert(bytes: Uint8Array): void {
    const { element, layout, quantisation } = this.#piece;
    const { dtype, width, convert } = KINDS[element];
    const [first, count] = [this.#bytesDone / width, bytes.length / width];
    const values = layout ? arrayFor(dtype, count) : this.#into.subarray(first, first + count);
    this.#bytesDone += bytes.length;
    convert(bytes, values);
    if (quantisation) dequantise(values, quantisation);
    if (layout) scatter(values, first, layout, this.#into);
  }
}
