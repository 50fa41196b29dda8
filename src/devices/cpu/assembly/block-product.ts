// A few rows by quantised weights of shape [outputs, inputs]. Each group of 32 inputs is first rounded to 16 bits of its
// largest, because one instruction multiplies and adds eight whole numbers of that width, and only four floats.

import { blockOf, byteAsFloat, codesOf, halfAt, offsetOf, scaleOf, zeroOf } from './blocks';
import { Packing, PREPARED_GROUP_BYTES } from './codes';
import { add, all, at, div, entry, mul, mulAdd, total, swapHalves, swapNeighbours } from './vector';

/**
 * A prepared group starts with the even and the odd inputs of each half. Then come what the format's zero takes from the
 * sums of each half, the inputs' scale, and the negative of their sum.
 */
const ZERO_TERMS: usize = 64;
const SCALE: usize = 96;
const NEGATIVE_SUM: usize = 112;

const MASKS = memory.data<u32>([0x00ff00ff, 0x000f000f, 0x0f0f0f0f, 0x30303030]);

function rounded(from: usize, factor: v128): v128 {
  const first = i32x4.trunc_sat_f32x4_s(f32x4.nearest(mul(v128.load(from), factor)));
  return i16x8.narrow_i32x4_s(
    first,
    i32x4.trunc_sat_f32x4_s(f32x4.nearest(mul(v128.load(from, 16), factor))),
  );
}

/** Gives the half's zero terms. */
function prepareHalf(to: usize, from: usize, factor: v128, zero: i32): v128 {
  const early = rounded(from, factor);
  const late = rounded(from + 32, factor);
  const even = i16x8.shuffle(early, late, 0, 2, 4, 6, 8, 10, 12, 14);
  const odd = i16x8.shuffle(early, late, 1, 3, 5, 7, 9, 11, 13, 15);
  v128.store(to, even);
  v128.store(to, odd, 16);
  const zeros = i16x8.splat(<i16>-zero);
  return i32x4.add(i32x4.dot_i16x8_s(even, zeros), i32x4.dot_i16x8_s(odd, zeros));
}

/** A unit is a group. One with a value that is not finite gets such a scale, which spreads to every result. */
export function prepareInputs(first: i32, end: i32, prepared: usize, inputs: usize, packing: Packing): void {
  for (let group = first; group < end; group++) {
    const from = at(inputs, 32 * group);
    const to = prepared + group * PREPARED_GROUP_BYTES;
    // The floor keeps the factor finite.
    let largest = all(1e-34);
    let sum = all(0);
    for (let i = 0; i < 32; i += 4) {
      largest = f32x4.max(largest, f32x4.abs(v128.load(at(from, i))));
      sum = add(sum, v128.load(at(from, i)));
    }
    largest = f32x4.max(largest, swapHalves(largest));
    largest = f32x4.max(largest, swapNeighbours(largest));
    const factor = div(all(32767), largest);
    const low = prepareHalf(to, from, factor, zeroOf(packing));
    const high = prepareHalf(to + 32, from + 64, factor, zeroOf(packing));
    // Only q6_k scales its halves apart.
    v128.store(to, packing == Packing.q6_k ? low : i32x4.add(low, high), ZERO_TERMS);
    v128.store(to, high, ZERO_TERMS + 16);
    v128.store(to, div(largest, all(32767)), SCALE);
    v128.store(to, f32x4.neg(sum), NEGATIVE_SUM);
  }
}

function dots(codes: v128, others: v128, inputs: v128, otherInputs: v128): v128 {
  return i32x4.add(i32x4.dot_i16x8_s(codes, inputs), i32x4.dot_i16x8_s(others, otherInputs));
}

function withHalf(sums: v128, codes: v128, even: v128, odd: v128, lowByte: v128): v128 {
  return i32x4.add(sums, dots(v128.and(codes, lowByte), i16x8.shr_u(codes, 8), even, odd));
}

/** Adds one group of one row of the weights to that row's sums. */
function withGroup(
  packing: Packing,
  sums: v128,
  block: usize,
  index: i32,
  group: usize,
  lowEven: v128,
  lowOdd: v128,
  highEven: v128,
  highOdd: v128,
  mask: v128,
): v128 {
  let whole = v128.load(group, ZERO_TERMS);
  const scale = v128.load(group, SCALE);
  if (packing == Packing.q4_0) {
    // The commonest format goes straight from nibbles to lanes of 16 bits.
    const codes = v128.load(block, 2);
    whole = i32x4.add(
      whole,
      dots(v128.and(codes, mask), v128.and(i16x8.shr_u(codes, 8), mask), lowEven, lowOdd),
    );
    whole = i32x4.add(
      whole,
      dots(v128.and(i16x8.shr_u(codes, 4), mask), i16x8.shr_u(codes, 12), highEven, highOdd),
    );
    return mulAdd(f32x4.convert_i32x4_s(whole), mul(halfAt(block), scale), sums);
  }
  whole = withHalf(whole, codesOf(packing, block, index, 0), lowEven, lowOdd, mask);
  whole = withHalf(whole, codesOf(packing, block, index, 1), highEven, highOdd, mask);
  sums = mulAdd(f32x4.convert_i32x4_s(whole), mul(scaleOf(packing, block, index, 0), scale), sums);
  const hasOffset = packing == Packing.q4_1 || packing == Packing.q5_1 || packing >= Packing.q4_f32;
  return hasOffset ? mulAdd(offsetOf(packing, block, index), v128.load(group, NEGATIVE_SUM), sums) : sums;
}

function withGroupAt(
  packing: Packing,
  sums: v128,
  block: usize,
  index: i32,
  groups: usize,
  mask: v128,
): v128 {
  const group = groups + index * PREPARED_GROUP_BYTES;
  return withGroup(
    packing,
    sums,
    block,
    index,
    group,
    v128.load(group),
    v128.load(group, 16),
    v128.load(group, 32),
    v128.load(group, 48),
    mask,
  );
}

/** The same for all eight groups of a large block. They are written out, so that each one's shifts and places are constants. */
function withBlock(packing: Packing, sums: v128, block: usize, groups: usize, mask: v128): v128 {
  sums = withGroupAt(packing, sums, block, 0, groups, mask);
  sums = withGroupAt(packing, sums, block, 1, groups, mask);
  sums = withGroupAt(packing, sums, block, 2, groups, mask);
  sums = withGroupAt(packing, sums, block, 3, groups, mask);
  sums = withGroupAt(packing, sums, block, 4, groups, mask);
  sums = withGroupAt(packing, sums, block, 5, groups, mask);
  sums = withGroupAt(packing, sums, block, 6, groups, mask);
  return withGroupAt(packing, sums, block, 7, groups, mask);
}

/** One row of inputs by one row of weights in large blocks. */
function dotLargeBlocks(packing: Packing, to: usize, group: usize, groups: i32, block: usize): void {
  const mask = entry(MASKS, 0);
  const blockBytes = inline.always(blockOf(packing, 0, 8));
  let sums = all(0);
  for (
    const end = group + groups * PREPARED_GROUP_BYTES;
    group < end;
    group += 8 * PREPARED_GROUP_BYTES, block += blockBytes
  )
    sums = add(sums, withBlock(packing, all(0), block, group, mask));
  v128.store32_lane(to, total(sums), 0);
}

/** Adds 16 values of q6_k, whose four low and two high bits are in their places among others. */
function withSixBits(
  sums: v128,
  low: v128,
  high: v128,
  scale: usize,
  group: usize,
  half: usize,
  masks: v128,
  lowByte: v128,
): v128 {
  const codes = v128.or(v128.and(low, masks), v128.and(high, entry(MASKS, 3)));
  const inputs = group + 2 * half;
  const whole = withHalf(
    v128.load(group + half, ZERO_TERMS),
    codes,
    v128.load(inputs),
    v128.load(inputs, 16),
    lowByte,
  );
  return mulAdd(
    f32x4.convert_i32x4_s(whole),
    mul(byteAsFloat(load<u8>(scale, 192)), v128.load(group, SCALE)),
    sums,
  );
}

/** One row of inputs by one row of q6_k. Three loads hold a half of each of four groups. */
function dotSixBits(to: usize, groups: usize, count: i32, block: usize): void {
  const lowByte = entry(MASKS, 0), nibble = entry(MASKS, 2); // prettier-ignore
  const STEP = PREPARED_GROUP_BYTES;
  let sums = all(0);
  for (const end = groups + count * STEP; groups < end; groups += 8 * STEP, block += 210) {
    let a = all(0), b = a; // prettier-ignore
    for (let part: usize = 0; part < 4; part++) {
      const half = 16 * (part & 1), side = part >> 1; // prettier-ignore
      const group = groups + 4 * STEP * side, scale = block + 8 * side + (part & 1); // prettier-ignore
      const first = v128.load(block + 64 * side + half), second = v128.load(block + 64 * side + half, 32); // prettier-ignore
      const high = v128.load(block + 32 * side + half, 128);
      a = withSixBits(a, first, i16x8.shl(high, 4), scale, group, half, nibble, lowByte);
      b = withSixBits(b, second, i16x8.shl(high, 2), scale + 2, group + STEP, half, nibble, lowByte);
      a = withSixBits(a, i16x8.shr_u(first, 4), high, scale + 4, group + 2 * STEP, half, nibble, lowByte);
      b = withSixBits(
        b,
        i16x8.shr_u(second, 4),
        i16x8.shr_u(high, 2),
        scale + 6,
        group + 3 * STEP,
        half,
        nibble,
        lowByte,
      );
    }
    sums = mulAdd(add(a, b), halfAt(block + 208), sums);
  }
  v128.store32_lane(to, total(sums), 0);
}

/**
 * One row of inputs by four rows of the weights that are `gap` apart, of which `count` exist. Each is a stream of its own to
 * the processor's prefetcher, which neighbouring rows would confuse.
 */
function dotSmallBlocks(
  packing: Packing,
  to: usize,
  group: usize,
  groups: i32,
  block: usize,
  gap: i32,
  count: i32,
): void {
  const blockBytes = inline.always(blockOf(packing, 0, 1));
  const gapBytes = blockBytes * gap * groups;
  let second = block + gapBytes * min(1, count - 1);
  let third = block + gapBytes * min(2, count - 1);
  let fourth = block + gapBytes * (count - 1);
  const mask = entry(MASKS, <i32>(packing == Packing.q4_0));
  let a = all(0), b = a, c = a, d = a; // prettier-ignore
  for (const end = group + groups * PREPARED_GROUP_BYTES; group < end; group += PREPARED_GROUP_BYTES) {
    const x0 = v128.load(group), x1 = v128.load(group, 16), x2 = v128.load(group, 32), x3 = v128.load(group, 48); // prettier-ignore
    a = withGroup(packing, a, block, 0, group, x0, x1, x2, x3, mask);
    b = withGroup(packing, b, second, 0, group, x0, x1, x2, x3, mask);
    c = withGroup(packing, c, third, 0, group, x0, x1, x2, x3, mask);
    d = withGroup(packing, d, fourth, 0, group, x0, x1, x2, x3, mask);
    block += blockBytes;
    second += blockBytes;
    third += blockBytes;
    fourth += blockBytes;
  }
  v128.store32_lane(to, total(a), 0);
  v128.store32_lane(at(to, gap * min(1, count - 1)), total(b), 0);
  v128.store32_lane(at(to, gap * min(2, count - 1)), total(c), 0);
  v128.store32_lane(at(to, gap * (count - 1)), total(d), 0);
}

/** A unit is a column of the result. */
export function multiplyBlocks(
  first: i32,
  end: i32,
  prepared: usize,
  weights: usize,
  packing: Packing,
  result: usize,
  rows: i32,
  groups: i32,
  columns: i32,
): void {
  const gap = packing >= Packing.q4_k ? end - first : (end - first + 3) / 4;
  for (let column = first; column < first + gap; column++) {
    const own = blockOf(packing, weights, column * groups);
    const count = (end - 1 - column) / gap + 1;
    for (let row = 0; row < rows; row++) {
      const to = at(result, row * columns + column);
      const inputs = prepared + row * groups * PREPARED_GROUP_BYTES;
      if (packing == Packing.q4_k) inline.always(dotLargeBlocks(Packing.q4_k, to, inputs, groups, own));
      else if (packing == Packing.q5_k) inline.always(dotLargeBlocks(Packing.q5_k, to, inputs, groups, own));
      else if (packing == Packing.q6_k) dotSixBits(to, inputs, groups, own);
      else if (packing == Packing.q4_0)
        inline.always(dotSmallBlocks(Packing.q4_0, to, inputs, groups, own, gap, count));
      else if (packing == Packing.q8_0)
        inline.always(dotSmallBlocks(Packing.q8_0, to, inputs, groups, own, gap, count));
      else if (packing == Packing.q5_0)
        inline.always(dotSmallBlocks(Packing.q5_0, to, inputs, groups, own, gap, count));
      else if (packing == Packing.q4_f32)
        inline.always(dotSmallBlocks(Packing.q4_f32, to, inputs, groups, own, gap, count));
      else dotSmallBlocks(packing, to, inputs, groups, own, gap, count);
    }
  }
}
