// Elementwise work one value at a time, for uint32, the 64-bit dtypes, and the int32 ops that SIMD lacks.
// A value travels as 64 bits, whatever its dtype is.

import { castOne } from './casts';
import { Format, Opcode } from './codes';
import { complexResult } from './complex';
import { isWideFormat, registerAt } from './formats';
import { integerResult } from './integers';
import { realResult } from './reals';
import { at } from './vector';

export function readOne(array: usize, index: i32, format: Format): i64 {
  if (isWideFormat(format)) return load<i64>(array + ((<usize>index) << 3));
  return format == Format.int32 ? <i64>load<i32>(at(array, index)) : <i64>load<u32>(at(array, index));
}

export function writeOne(array: usize, index: i32, format: Format, bits: i64): void {
  if (isWideFormat(format)) store<i64>(array + ((<usize>index) << 3), bits);
  else store<i32>(at(array, index), <i32>bits);
}

export function computeOne(op: Opcode, format: Format, a: i64, b: i64): i64 {
  if (format == Format.float64) return realResult(op, reinterpret<f64>(a), reinterpret<f64>(b));
  if (format == Format.complex64) return complexResult(op, a, b);
  return integerResult(op, a, b, format == Format.int32 || format == Format.int64);
}

function computeTwoDoubles(op: Opcode, a: v128, b: v128): v128 {
  if (op == Opcode.Add) return f64x2.add(a, b);
  if (op == Opcode.Sub) return f64x2.sub(a, b);
  return op == Opcode.Mul ? f64x2.mul(a, b) : f64x2.div(a, b);
}

/** `format` is that of the last operand, and `to` that of the result. */
export function applyToEach(
  op: Opcode,
  format: Format,
  to: Format,
  out: usize,
  a: usize,
  b: usize,
  c: usize,
  count: i32,
): void {
  if (
    format == Format.float64 &&
    (op == Opcode.Add || op == Opcode.Sub || op == Opcode.Mul || op == Opcode.Div)
  ) {
    for (const end = registerAt(out, count, to); out < end; out += 16, a += 16, b += 16)
      v128.store(out, computeTwoDoubles(op, v128.load(a), v128.load(b)));
  } else if (op == Opcode.Where) {
    for (let i = 0; i < count; i++) writeOne(out, i, to, readOne(load<i32>(at(a, i)) ? b : c, i, format));
  } else if (op == Opcode.Cast) {
    for (let i = 0; i < count; i++) writeOne(out, i, to, castOne(readOne(a, i, format), format, to));
  } else if (op == Opcode.Complex) {
    for (let i = 0; i < count; i++)
      writeOne(out, i, to, readOne(a, i, format) | (readOne(b, i, format) << 32));
  } else {
    for (let i = 0; i < count; i++)
      writeOne(out, i, to, computeOne(op, format, readOne(a, i, format), readOne(b, i, format)));
  }
}
