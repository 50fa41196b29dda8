// Totals in doubles, for sums too long for a float. One that has reached 2^24 no longer grows by adding 1.

import { fill } from './arrays';
import { all, at } from './vector';

export function doubleAt(array: usize, index: i32): usize {
  return array + ((<usize>index) << 3);
}

export function clearDoubles(totals: usize, count: i32): void {
  fill(totals, all(0), 2 * count);
}

/** Adds floats, each times `factor`. */
export function addToDoubles(totals: usize, from: usize, factor: f64, count: i32): void {
  for (; count >= 2; count -= 2, totals += 16, from += 8) {
    const values = f64x2.mul(f64x2.promote_low_f32x4(v128.load64_zero(from)), f64x2.splat(factor));
    v128.store(totals, f64x2.add(v128.load(totals), values));
  }
  if (count > 0) store<f64>(totals, load<f64>(totals) + load<f32>(from) * factor);
}

/** Moves running sums to their totals, so that they start again from zero. */
export function carryOver(totals: usize, sums: usize, count: i32): void {
  addToDoubles(totals, sums, 1, count);
  fill(sums, all(0), count);
}

/** Makes running sums whole again, with what was carried over from them. */
export function takeBack(sums: usize, totals: usize, count: i32): void {
  for (let i = 0; i < count; i++)
    store<f32>(at(sums, i), <f32>(load<f64>(doubleAt(totals, i)) + load<f32>(at(sums, i))));
}

/** Rounds totals to floats. A unit is an element. */
export function roundDoubles(first: i32, end: i32, to: usize, totals: usize): void {
  for (let i = first; i < end; i++) store<f32>(at(to, i), <f32>load<f64>(doubleAt(totals, i)));
}
