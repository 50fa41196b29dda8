// Loops over runs of consecutive elements. None writes past its `count`.

import { add, all, at, div, loadSome, mul, mulAdd, storeSome, total } from './vector';

/** Not memory.copy, which is a call into the runtime, and a slow one when the memory is shared. */
export function copy(to: usize, from: usize, count: i32): void {
  const whole = at(0, count & ~3);
  for (let i: usize = 0; i < whole; i += 16) v128.store(to + i, v128.load(from + i));
  if (count & 3) storeSome(to + whole, count & 3, v128.load(from + whole));
}

export function fill(to: usize, values: v128, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16) v128.store(to, values);
  if (count & 3) storeSome(to, count & 3, values);
}

export function scale(to: usize, factor: v128, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16) v128.store(to, mul(v128.load(to), factor));
  if (count & 3) storeSome(to, count & 3, mul(v128.load(to), factor));
}

/** Not `scale` by the inverse, since 41 * (1 / 41) is below 1. */
export function divide(to: usize, divisor: v128, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16) v128.store(to, div(v128.load(to), divisor));
  if (count & 3) storeSome(to, count & 3, div(v128.load(to), divisor));
}

export function addQuotients(to: usize, from: usize, divisor: v128, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16, from += 16) v128.store(to, add(div(v128.load(from), divisor), v128.load(to)));
  if (count & 3) storeSome(to, count & 3, add(div(v128.load(from), divisor), v128.load(to)));
}

export function addScaled(to: usize, from: usize, factor: v128, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16, from += 16) v128.store(to, mulAdd(v128.load(from), factor, v128.load(to)));
  if (count & 3) storeSome(to, count & 3, mulAdd(v128.load(from), factor, v128.load(to)));
}

/** The same for eight runs and eight factors, each `...Bytes` apart, with an eighth of the stores. */
export function addEightScaled(
  to: usize,
  from: usize,
  runBytes: usize,
  factors: usize,
  factorBytes: usize,
  count: i32,
): void {
  const first = v128.load32_splat(factors);
  const second = v128.load32_splat(factors + factorBytes);
  const third = v128.load32_splat(factors + 2 * factorBytes);
  const fourth = v128.load32_splat(factors + 3 * factorBytes);
  const fifth = v128.load32_splat(factors + 4 * factorBytes);
  const sixth = v128.load32_splat(factors + 5 * factorBytes);
  const seventh = v128.load32_splat(factors + 6 * factorBytes);
  const eighth = v128.load32_splat(factors + 7 * factorBytes);
  const half = 4 * runBytes;
  for (; count > 0; count -= 4, to += 16, from += 16) {
    const next = from + runBytes;
    const afterNext = next + runBytes;
    const last = afterNext + runBytes;
    let low = mulAdd(v128.load(from), first, v128.load(to));
    let high = mul(v128.load(from + half), fifth);
    low = mulAdd(v128.load(next), second, low);
    high = mulAdd(v128.load(next + half), sixth, high);
    low = mulAdd(v128.load(afterNext), third, low);
    high = mulAdd(v128.load(afterNext + half), seventh, high);
    low = mulAdd(v128.load(last), fourth, low);
    high = mulAdd(v128.load(last + half), eighth, high);
    inline.always(storeSome(to, count, add(low, high)));
  }
}

export function addProducts(to: usize, a: usize, b: usize, count: i32): void {
  const end = at(to, count & ~3);
  for (; to < end; to += 16, a += 16, b += 16)
    v128.store(to, mulAdd(v128.load(a), v128.load(b), v128.load(to)));
  if (count & 3) storeSome(to, count & 3, mulAdd(v128.load(a), v128.load(b), v128.load(to)));
}

export function dot(a: usize, b: usize, count: i32): f32 {
  const zero = all(0);
  let even = zero;
  let odd = zero;
  for (; count >= 8; count -= 8, a += 32, b += 32) {
    even = mulAdd(v128.load(a), v128.load(b), even);
    odd = mulAdd(v128.load(a, 16), v128.load(b, 16), odd);
  }
  for (; count > 0; count -= 4, a += 16, b += 16) {
    even = mulAdd(loadSome(a, count, zero), loadSome(b, count, zero), even);
  }
  return f32x4.extract_lane(total(add(even, odd)), 0);
}
