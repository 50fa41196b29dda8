// Converts between narrow values in memory and lanes of 32 bits.

import { Format } from './codes';
import { elementAt, isHalfFormat, shiftOf } from './formats';
import { add, at, entry, mul, sub, where } from './vector';

// prettier-ignore
enum Constant { Magnitude, Exponent, LowHalf, LowByte, One, Tie, LeastNormal, Overflow, Gap, Rescale, Half, LastPlace, QuietBit,
  Magnitudes, ExponentSteps, UpperBits, UpperGaps, ToFloat16 }

// prettier-ignore
const CONSTANTS = memory.data<u32>([
  0x7fffffff, 0x7f800000, 0xffff, 0xff, 1, 0x7fff,
  // 2^-14 and 65536, between which a float16 is normal.
  0x38800000, 0x47800000,
  // Twice the gap between the exponents, so that infinity stays one, and the factor 2^-112 that takes one gap back.
  0x70000000, 0x07800000,
  0x3f000000,
  // What takes an exponent up by 13, the count of digits that a float16 lacks.
  0x06800000,
  0x200,
  // For pairs of float16: the magnitude, one step of the exponent, what goes to a float32's upper half, and the gap there.
  0x7fff7fff, 0x04000400, 0x8fff8fff, 0x38003800,
  // Takes the gap from a float32's exponent, and adds just under half of a float16's last place.
  0xc8000fff,
]);

function constant(name: Constant): v128 {
  return entry(CONSTANTS, name);
}

function fromFloat16(bits: v128): v128 {
  const magnitude = v128.and(bits, constant(Constant.Tie));
  const normal = mul(i32x4.add(i32x4.shl(magnitude, 13), constant(Constant.Gap)), constant(Constant.Rescale));
  // The last place of 0.5 is that of a subnormal float16. Multiplying by a subnormal float32 would be slow.
  const subnormal = sub(v128.or(magnitude, constant(Constant.Half)), constant(Constant.Half));
  const value = where(i32x4.gt_s(constant(Constant.LeastNormal), normal), subnormal, normal);
  return v128.or(value, i32x4.shl(v128.xor(bits, magnitude), 16));
}

function toFloat16(x: v128): v128 {
  const magnitude = v128.and(x, constant(Constant.Magnitude));
  const held = i32x4.min_s(magnitude, constant(Constant.Overflow));
  const exponent = i32x4.max_s(v128.and(held, constant(Constant.Exponent)), constant(Constant.LeastNormal));
  // Adding this power of two rounds the value to a float16's last place, and leaves its digits in the low bits.
  const power = i32x4.add(exponent, constant(Constant.LastPlace));
  const digits = i32x4.sub(add(held, power), power);
  const finite = i32x4.add(digits, i32x4.shr_u(i32x4.sub(exponent, constant(Constant.LeastNormal)), 13));
  const quiet = v128.and(i32x4.gt_s(magnitude, constant(Constant.Exponent)), constant(Constant.QuietBit));
  return v128.or(v128.or(finite, quiet), i32x4.shr_u(v128.xor(x, magnitude), 16));
}

function toBfloat16(x: v128): v128 {
  const lastKept = v128.and(i32x4.shr_u(x, 16), constant(Constant.One));
  const rounded = i32x4.add(x, i32x4.add(constant(Constant.Tie), lastKept));
  return i32x4.shr_u(where(f32x4.eq(x, x), rounded, constant(Constant.Magnitude)), 16);
}

/** From the bits of four values, with zeros above them. */
export function decode(format: Format, bits: v128): v128 {
  if (format == Format.float16) return fromFloat16(bits);
  if (format == Format.bfloat16) return i32x4.shl(bits, 16);
  if (format == Format.int16) return i32x4.shr_s(i32x4.shl(bits, 16), 16);
  return format == Format.int8 ? i32x4.shr_s(i32x4.shl(bits, 24), 24) : bits;
}

/** The same, and it converts whole numbers to floats. */
export function decodeFloats(format: Format, bits: v128): v128 {
  const values = decode(format, bits);
  return isHalfFormat(format) ? values : f32x4.convert_i32x4_s(values);
}

/** A half is rounded to the nearest, and a whole number wraps. */
function encode(format: Format, x: v128): v128 {
  if (format == Format.float16) return toFloat16(x);
  if (format == Format.bfloat16) return toBfloat16(x);
  return v128.and(x, constant(format <= Format.uint16 ? Constant.LowHalf : Constant.LowByte));
}

/** The bits of four neighbours, each of 2^shift bytes. */
export function loadFour(from: usize, shift: usize): v128 {
  if (shift == 2) return v128.load(from);
  if (shift == 1) return v128.load16x4_u(from);
  return i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(from)));
}

/** For a constant `format`, so that the choices are compiled away. */
function loadNeighbours(format: Format, to: usize, from: usize, count: i32): void {
  const shift: usize = format <= Format.uint16 ? 1 : 0;
  for (const end = at(to, count); to < end; to += 16, from += 4 << shift)
    v128.store(to, decode(format, loadFour(from, shift)));
}

/** Eight at a time, on lanes of 16 bits, unless one of them is subnormal or not finite. */
function loadFloat16s(to: usize, from: usize, count: i32): void {
  const magnitudes = constant(Constant.Magnitudes);
  const exponentStep = constant(Constant.ExponentSteps);
  const upperBits = constant(Constant.UpperBits);
  const gap = constant(Constant.UpperGaps);
  for (const end = at(to, count & ~7); to < end; to += 32, from += 16) {
    const bits = v128.load(from);
    const magnitude = v128.and(bits, magnitudes);
    const isZero = i16x8.eq(magnitude, i16x8.splat(0));
    // One more step takes the highest exponent below zero, so one comparison finds both ends.
    const isAtEnd = i16x8.lt_s(i16x8.add(magnitude, exponentStep), i16x8.add(exponentStep, exponentStep));
    if (v128.any_true(v128.xor(isAtEnd, isZero))) {
      inline.always(loadNeighbours(Format.float16, to, from, 8));
      continue;
    }
    const upper = i16x8.add(v128.and(i16x8.shr_s(bits, 3), upperBits), v128.andnot(gap, isZero));
    const lower = i16x8.shl(bits, 13);
    v128.store(to, i16x8.shuffle(lower, upper, 0, 8, 1, 9, 2, 10, 3, 11));
    v128.store(to, i16x8.shuffle(lower, upper, 4, 12, 5, 13, 6, 14, 7, 15), 16);
  }
  inline.always(loadNeighbours(Format.float16, to, from, count & 7));
}

/** Loads values that are `step` apart. It writes whole vectors. */
export function loadNarrow(format: Format, to: usize, from: usize, step: i32, count: i32): void {
  if (step != 1) {
    for (let i = 0; i < count; i++) {
      const element = elementAt(from, i * step, format);
      store<u32>(at(to, i), shiftOf(format) == 1 ? load<u16>(element) : load<u8>(element));
    }
    for (const end = at(to, count); to < end; to += 16) v128.store(to, decode(format, v128.load(to)));
  } else if (format == Format.float16) loadFloat16s(to, from, count);
  else if (format == Format.bfloat16) inline.always(loadNeighbours(Format.bfloat16, to, from, count));
  else if (format >= Format.uint8) inline.always(loadNeighbours(Format.uint8, to, from, count));
  else loadNeighbours(format, to, from, count);
}

/** Gives the address of `count` floats: the values themselves if they are float32, or else a copy in `spare`. */
export function asFloats(format: Format, spare: usize, from: usize, count: i32): usize {
  if (format == Format.float32) return from;
  loadNarrow(format, spare, from, 1, count);
  for (let i = 0; !isHalfFormat(format) && i < count; i += 4)
    v128.store(at(spare, i), f32x4.convert_i32x4_s(v128.load(at(spare, i))));
  return spare;
}

/** For a constant `format`, and a multiple of eight. */
function storeNeighbours(format: Format, to: usize, from: usize, count: i32): void {
  for (const end = at(from, count); from < end; from += 32, to += format <= Format.uint16 ? 16 : 8) {
    const halves = i16x8.narrow_i32x4_u(encode(format, v128.load(from)), encode(format, v128.load(from, 16)));
    if (format <= Format.uint16) v128.store(to, halves);
    else v128.store64_lane(to, i8x16.narrow_i16x8_u(halves, halves), 0);
  }
}

/** The bits of float16 magnitudes, if they are normal ones. A tie goes to the even one. */
function asNormalFloat16(magnitude: v128, toFloat16: v128, one: v128): v128 {
  const lastKept = v128.and(i32x4.shr_u(magnitude, 13), one);
  return i32x4.shr_s(i32x4.add(i32x4.add(magnitude, toFloat16), lastKept), 13);
}

/** The same short cut as in `loadFloat16s`, for a multiple of eight. */
function storeFloat16s(to: usize, from: usize, count: i32): void {
  const magnitudes = constant(Constant.Magnitudes);
  const exponentStep = constant(Constant.ExponentSteps);
  const shift = constant(Constant.ToFloat16);
  const one = constant(Constant.One);
  for (const end = at(from, count); from < end; from += 32, to += 16) {
    const first = f32x4.abs(v128.load(from));
    const second = f32x4.abs(v128.load(from, 16));
    const isZero = i16x8.eq(i16x8.narrow_i32x4_s(first, second), i16x8.splat(0));
    const normal = i16x8.narrow_i32x4_s(
      asNormalFloat16(first, shift, one),
      asNormalFloat16(second, shift, one),
    );
    const isAtEnd = i16x8.lt_s(i16x8.add(normal, exponentStep), i16x8.add(exponentStep, exponentStep));
    // Narrowing saturates, so it keeps each sign.
    const signs = v128.andnot(i16x8.narrow_i32x4_s(v128.load(from), v128.load(from, 16)), magnitudes);
    if (v128.any_true(v128.xor(isAtEnd, isZero))) inline.always(storeNeighbours(Format.float16, to, from, 8));
    else v128.store(to, v128.or(v128.andnot(normal, isZero), signs));
  }
}

/** Stores values `step` apart. It writes nothing past the last. */
export function storeNarrow(format: Format, to: usize, step: i32, from: usize, count: i32): void {
  const whole = step == 1 ? count & ~7 : 0;
  if (format == Format.float16) storeFloat16s(to, from, whole);
  else if (format == Format.bfloat16) inline.always(storeNeighbours(Format.bfloat16, to, from, whole));
  else if (format <= Format.uint16) inline.always(storeNeighbours(Format.uint16, to, from, whole));
  else inline.always(storeNeighbours(Format.uint8, to, from, whole));
  for (let i = whole; i < count; i++) {
    const bits = i32x4.extract_lane(encode(format, v128.load32_zero(at(from, i))), 0);
    if (shiftOf(format) == 1) store<u16>(elementAt(to, i * step, format), bits);
    else store<u8>(elementAt(to, i * step, format), bits);
  }
}

/** Gives each lane the value that it would have after a store and a load. It writes whole vectors. */
export function roundBlock(format: Format, block: usize, count: i32): void {
  const end = at(block, count);
  if (format == Format.float16)
    for (; block < end; block += 16) v128.store(block, fromFloat16(toFloat16(v128.load(block))));
  else for (; block < end; block += 16) v128.store(block, decode(format, encode(format, v128.load(block))));
}
