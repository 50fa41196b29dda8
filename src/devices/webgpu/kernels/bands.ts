// The rows of a matrix that lie in each of its buffers. See split-buffer.ts.

import { bytesPerElement } from '../../../protocol/dtype.js';
import { bytesOf } from '../../../protocol/shape.js';
import type { Operand } from '../../kernel.js';
import { partSpacing } from '../split-buffer.js';
import type { Stored } from './access.js';
import type { Tuning } from './tuning.js';

/** An operand that is the rows from `first` on. */
export interface Band extends Operand, Stored {
  readonly first: number;
}

/** Cuts an axis at multiples of 4. It gives nothing for an operand that needs no cut, or allows none. */
export function bandsOf(whole: Operand, axis: number, { maxBufferBytes }: Tuning): Band[] | undefined {
  const { shape, strides, offset, storage, dtype, quantization } = whole;
  if (storage.bytes <= maxBufferBytes || strides.some((stride) => stride < 0)) return undefined;
  const bytesIn = (count: number): number => bytesOf({ ...whole, shape: [count] });
  const rowSpan = shape.reduce((span, size, i) => span + (i === axis ? 0 : (size - 1) * strides[i]), 1);
  const spacing = partSpacing(maxBufferBytes);
  const bands: Band[] = [];
  for (let first = 0, count; first < shape[axis]; first += count) {
    const start = bytesIn(offset + first * strides[axis]);
    const fitting = (maxBufferBytes - (start % spacing) - bytesIn(rowSpan)) / bytesIn(strides[axis]) + 1;
    count = Math.min(4 * Math.floor(fitting / 4), shape[axis] - first);
    if (!(count > 0)) return undefined;
    // A part may start inside a block, so blocks are found by their first byte.
    const place = quantization
      ? { firstByte: start % spacing }
      : { offset: (start % spacing) / bytesPerElement(dtype) };
    bands.push({
      ...whole,
      ...place,
      shape: shape.with(axis, count),
      part: Math.floor(start / spacing),
      first,
    });
  }
  return bands;
}
