// Converts between dtypes. A narrow result still has to be rounded, or wrapped, afterwards.

import { Format } from './codes';
import { complexOf, imagOf, realOf } from './complex';
import { isHalfFormat, shiftOf } from './formats';
import { allInts, at } from './vector';

function hasSign(format: Format): bool {
  return format == Format.int8 || format == Format.int16 || format == Format.int32 || format == Format.int64;
}

function highestOf(format: Format): i64 {
  return u64.MAX_VALUE >> (64 - (8 << (<i32>shiftOf(format))) + <i32>hasSign(format));
}

function lowestOf(format: Format): i64 {
  return hasSign(format) ? ~highestOf(format) : 0;
}

/** Rounding twice could turn a value near a half's tie into the tie, so a last bit that is odd stands for what was lost. */
function roundedToOdd(x: f64): u32 {
  const float = <f32>x;
  const bits = reinterpret<u32>(float);
  if (<f64>float == x || x != x || bits & 1) return bits;
  return abs(<f64>float) > abs(x) ? bits - 1 : bits + 1;
}

/** A whole number drops the fraction, is held within its range, and is 0 for NaN. */
function fromDouble(x: f64, to: Format): i64 {
  if (to == Format.bool) return <i64>(x != 0);
  if (to == Format.float64) return reinterpret<i64>(x);
  if (to == Format.float32 || to == Format.complex64) return complexOf(<f32>x, 0);
  if (isHalfFormat(to)) return roundedToOdd(x);
  return to == Format.uint64 ? <u64>x : max(min(<i64>x, highestOf(to)), lowestOf(to));
}

function fromInteger(x: i64, isSigned: bool, to: Format): i64 {
  if (to == Format.bool) return <i64>(x != 0);
  if (to == Format.float64) return reinterpret<i64>(isSigned ? <f64>x : <f64>(<u64>x));
  const isFloat = to == Format.float32 || to == Format.complex64 || isHalfFormat(to);
  return isFloat ? complexOf(isSigned ? <f32>x : <f32>(<u64>x), 0) : x;
}

/** Converts the bits of one value. */
export function castOne(bits: i64, from: Format, to: Format): i64 {
  if (from == Format.float64) return fromDouble(reinterpret<f64>(bits), to);
  if (from == Format.complex64 && to == Format.bool && imagOf(bits) != 0) return 1;
  if (from == Format.float32 || from == Format.complex64) return fromDouble(realOf(bits), to);
  return fromInteger(bits, from != Format.uint64, to);
}

/** From float32 or int32 to either of those, or to a narrow dtype. It writes whole vectors. */
export function castWords(out: usize, a: usize, count: i32, from: Format, to: Format): void {
  const end = at(out, count);
  const isFloat = from == Format.float32;
  if (to == Format.bool) {
    const mask = allInts(isFloat ? i32.MAX_VALUE : -1);
    for (; out < end; out += 16, a += 16)
      v128.store(out, i32x4.min_u(v128.and(v128.load(a), mask), allInts(1)));
  } else if (isFloat == (to == Format.float32 || isHalfFormat(to))) {
    for (; out != a && out < end; out += 16, a += 16) v128.store(out, v128.load(a));
  } else if (isFloat) {
    const lowest = allInts(<i32>lowestOf(to));
    const highest = allInts(<i32>highestOf(to));
    for (; out < end; out += 16, a += 16)
      v128.store(out, i32x4.max_s(i32x4.min_s(i32x4.trunc_sat_f32x4_s(v128.load(a)), highest), lowest));
  } else for (; out < end; out += 16, a += 16) v128.store(out, f32x4.convert_i32x4_s(v128.load(a)));
}
