// Checks a tensor of an optimizer's step. src/worker/checks.ts reads what it reports.

import { reportFailure } from './thread';
import { allInts, at } from './vector';

const MAGNITUDE = 0x7fffffff;
const INFINITY = 0x7f800000;

/** A unit is a value. Without their signs, floats are in the order of their bits, and NaN comes last. */
export function checkMagnitudes(first: i32, end: i32, source: usize, limit: i32, place: i32): void {
  const mask = allInts(MAGNITUDE);
  let largest = allInts(0);
  let i = first;
  for (; i + 16 <= end; i += 16) {
    const from = at(source, i);
    const low = i32x4.max_s(v128.and(v128.load(from), mask), v128.and(v128.load(from, 16), mask));
    const high = i32x4.max_s(v128.and(v128.load(from, 32), mask), v128.and(v128.load(from, 48), mask));
    largest = i32x4.max_s(largest, i32x4.max_s(low, high));
  }
  if (v128.any_true(i32x4.gt_s(largest, allInts(limit)))) i = first;
  for (; i < end; i++) {
    const bits = load<i32>(at(source, i));
    const magnitude = bits & MAGNITUDE;
    if (magnitude <= limit) continue;
    return reportFailure(
      place * 4 + (magnitude > INFINITY ? 0 : magnitude < INFINITY ? 3 : bits < 0 ? 2 : 1),
    );
  }
}
