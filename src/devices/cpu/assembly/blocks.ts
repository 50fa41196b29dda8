// Unpacks GGUF's blocks, half a group of 32 values at a time. A value is `(code - zero) * scale - offset`, and a code is
// a byte. shaders/quantized/formats/ describes each layout. Where `packing` is a constant, the choices among formats are
// compiled away.

import { BYTE_TABLE, Format, HALF_TABLE, Packing } from './codes';
import { decode } from './narrow';
import { all, allInts, at, entry, lanes, mul, sub } from './vector';

export function fillTables(): void {
  for (let bits = 0; bits < 1 << 8; bits++) store<f32>(at(BYTE_TABLE, bits), <f32>(<i8>bits));
  for (let bits = 0; bits < 1 << 16; bits += 4)
    v128.store(at(HALF_TABLE, bits), decode(Format.float16, i32x4.add(allInts(bits), lanes())));
}

export function byteAsFloat(bits: i32): v128 {
  return v128.load32_splat((<usize>bits) << 2, BYTE_TABLE);
}

export function halfAt(address: usize): v128 {
  return v128.load32_splat((<usize>load<u16>(address)) << 2, HALF_TABLE);
}

const BLOCK_BYTES = memory.data<u8>([0, 18, 20, 22, 24, 34, 18, 24, 40, 144, 176, 210]);

/** The block that holds a group. */
export function blockOf(packing: Packing, array: usize, group: i32): usize {
  return array + <usize>(packing >= Packing.q4_k ? group >> 3 : group) * load<u8>(BLOCK_BYTES + packing);
}

// prettier-ignore
enum Bits { Nibble = 0, Fifth, FifthAndSixth, Sign }

const BITS = memory.data<u32>([0x0f0f0f0f, 0x10101010, 0x30303030, 0x80808080]);

/** Which byte and which bit of 16 bits belong to each of 16 codes. */
const BYTE_OF_CODE = memory.data<u8>([0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1]);
const BIT_OF_CODE = memory.data<u8>([1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);

/** The levels of iq4_nl, plus 128. */
const LEVELS = memory.data<u8>([1, 24, 45, 63, 79, 93, 106, 118, 129, 141, 153, 166, 181, 197, 217, 241]);

function nibblesAt(address: usize, shift: i32): v128 {
  return v128.and(i16x8.shr_u(v128.load(address), shift), entry(BITS, Bits.Nibble));
}

function withFifthBits(nibbles: v128, bits: usize): v128 {
  const wanted = v128.load(BIT_OF_CODE);
  const bytes = i8x16.swizzle(v128.load16_splat(bits), v128.load(BYTE_OF_CODE));
  return v128.or(nibbles, v128.and(i8x16.eq(v128.and(bytes, wanted), wanted), entry(BITS, Bits.Fifth)));
}

/** Moves the bits that start at `shift` in each byte to the fifth place and above. */
function withUpperBits(nibbles: v128, bytes: usize, shift: i32, kept: Bits): v128 {
  return v128.or(nibbles, v128.and(i16x8.shl(i16x8.shr_u(v128.load(bytes), shift), 4), entry(BITS, kept)));
}

/** `index` counts the groups of the block, and `half` is 0 or 1. */
export function codesOf(packing: Packing, block: usize, index: i32, half: i32): v128 {
  if (packing == Packing.q4_0) return nibblesAt(block + 2, 4 * half);
  if (packing == Packing.q4_1) return nibblesAt(block + 4, 4 * half);
  if (packing == Packing.q5_0) return withFifthBits(nibblesAt(block + 6, 4 * half), block + 2 + 2 * half);
  if (packing == Packing.q5_1) return withFifthBits(nibblesAt(block + 8, 4 * half), block + 4 + 2 * half);
  if (packing == Packing.iq4_nl) return i8x16.swizzle(v128.load(LEVELS), nibblesAt(block + 2, 4 * half));
  if (packing == Packing.q4_f32) return nibblesAt(block + 8, 4 * half);
  const own = block + 16 * half;
  if (packing == Packing.q8_f32) return v128.load(own, 8);
  if (packing == Packing.q8_0) return v128.xor(v128.load(own, 2), entry(BITS, Bits.Sign));
  if (packing == Packing.q4_k) return nibblesAt(own + 16 + 32 * (index >> 1), 4 * (index & 1));
  if (packing == Packing.q5_k)
    return withUpperBits(
      nibblesAt(own + 48 + 32 * (index >> 1), 4 * (index & 1)),
      own + 16,
      index,
      Bits.Fifth,
    );
  const nibbles = nibblesAt(own + 64 * (index >> 2) + 32 * (index & 1), 2 * (index & 2));
  return withUpperBits(nibbles, own + 128 + 32 * (index >> 2), 2 * (index & 3), Bits.FifthAndSixth);
}

const ZEROS = memory.data<u8>([0, 8, 0, 16, 0, 128, 128, 0, 0, 0, 0, 32]);

export function zeroOf(packing: Packing): i32 {
  return load<u8>(ZEROS + packing);
}

/** The scale of a group of q4_k or q5_k, or with a `which` of 1 its minimum. Each has six bits. */
function sixBitsOf(block: usize, index: i32, which: i32): v128 {
  const early = <i32>load<u8>(block + 4 * which + (index & 3), 4);
  const late = (((<i32>load<u8>(block + (index & 3), 12)) >> (4 * which)) & 15) | ((early >> 6) << 4);
  return byteAsFloat(select<i32>(early & 63, late, index < 4));
}

export function scaleOf(packing: Packing, block: usize, index: i32, half: i32): v128 {
  if (packing < Packing.q4_f32) return halfAt(block);
  if (packing < Packing.q4_k) return v128.load32_splat(block);
  if (packing < Packing.q6_k) return mul(halfAt(block), sixBitsOf(block, index, 0));
  return mul(halfAt(block + 208), byteAsFloat(load<u8>(block + 2 * index + half, 192)));
}

export function offsetOf(packing: Packing, block: usize, index: i32): v128 {
  if (packing == Packing.q4_1 || packing == Packing.q5_1) return f32x4.neg(halfAt(block + 2));
  if (packing == Packing.q4_f32 || packing == Packing.q8_f32) return f32x4.neg(v128.load32_splat(block, 4));
  if (packing == Packing.q4_k || packing == Packing.q5_k)
    return mul(halfAt(block + 2), sixBitsOf(block, index, 1));
  return all(0);
}

function valuesOf(codes: v128, scale: v128, offset: v128): v128 {
  return sub(mul(f32x4.convert_i32x4_s(codes), scale), offset);
}

function unpackGroups(packing: Packing, to: usize, array: usize, group: i32, end: i32): void {
  const zero = i16x8.splat(<i16>zeroOf(packing));
  for (; group < end; group++) {
    const block = inline.always(blockOf(packing, array, group));
    const offset = offsetOf(packing, block, group & 7);
    inline.always(
      unpackHalf(
        to,
        codesOf(packing, block, group & 7, 0),
        zero,
        scaleOf(packing, block, group & 7, 0),
        offset,
      ),
    );
    inline.always(
      unpackHalf(
        to + 64,
        codesOf(packing, block, group & 7, 1),
        zero,
        scaleOf(packing, block, group & 7, 1),
        offset,
      ),
    );
    to += 128;
  }
}

function unpackHalf(to: usize, codes: v128, zero: v128, scale: v128, offset: v128): void {
  const early = i16x8.sub(i16x8.extend_low_i8x16_u(codes), zero);
  const late = i16x8.sub(i16x8.extend_high_i8x16_u(codes), zero);
  v128.store(to, valuesOf(i32x4.extend_low_i16x8_s(early), scale, offset));
  v128.store(to, valuesOf(i32x4.extend_high_i16x8_s(early), scale, offset), 16);
  v128.store(to, valuesOf(i32x4.extend_low_i16x8_s(late), scale, offset), 32);
  v128.store(to, valuesOf(i32x4.extend_high_i16x8_s(late), scale, offset), 48);
}

/** Writes the floats of the groups from `first` up to `end`. Only the commonest formats get code of their own. */
export function unpack(packing: Packing, to: usize, array: usize, first: i32, end: i32): void {
  if (packing == Packing.q4_0) inline.always(unpackGroups(Packing.q4_0, to, array, first, end));
  else if (packing == Packing.q8_0) inline.always(unpackGroups(Packing.q8_0, to, array, first, end));
  else unpackGroups(packing, to, array, first, end);
}

/** A unit is a group. */
export function dequantize(first: i32, end: i32, to: usize, array: usize, packing: Packing): void {
  unpack(packing, at(to, 32 * first), array, first, end);
}
