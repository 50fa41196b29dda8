// The widths of the dtypes. In a register, a narrow value takes four bytes.

import { Format } from './codes';

export function isWideFormat(format: Format): bool {
  return format >= Format.int64 && format <= Format.complex64;
}

export function isNarrowFormat(format: Format): bool {
  return format >= Format.float16;
}

export function isHalfFormat(format: Format): bool {
  return format == Format.float16 || format == Format.bfloat16;
}

/** The binary logarithm of the bytes that a value is stored in. */
export function shiftOf(format: Format): usize {
  return format <= Format.uint32 ? 2 : format <= Format.complex64 ? 3 : format <= Format.uint16 ? 1 : 0;
}

export function elementAt(array: usize, index: i32, format: Format): usize {
  return array + ((<usize>index) << shiftOf(format));
}

export function registerAt(register: usize, index: i32, format: Format): usize {
  return register + ((<usize>index) << (isWideFormat(format) ? 3 : 2));
}
