// What most layers do to their sums: scale each channel, shift it, and hold it between two bounds. A kernel does that
// as it writes them, which spares a pass over its output.

import { add, all, at, mul, storeSome } from './vector';

@unmanaged
export class Finish {
  /** One for each channel, or 0 for none. */
  scales: usize;
  shifts: usize;
  low: f32;
  high: f32;
}

/** The bounds are tested as `relu` and `relu6` do it, so that NaN stays. */
export function bounded(values: v128, low: v128, high: v128): v128 {
  return f32x4.pmin(f32x4.pmax(values, low), high);
}

export function finished(
  sums: v128,
  scales: usize,
  shifts: usize,
  channel: i32,
  low: v128,
  high: v128,
): v128 {
  if (scales) sums = mul(sums, v128.load(at(scales, channel)));
  if (shifts) sums = add(sums, v128.load(at(shifts, channel)));
  return bounded(sums, low, high);
}

/** Writes `count` sums, of the channels from `channel` on. */
export function finishRun(finish: Finish, to: usize, from: usize, channel: i32, count: i32): void {
  const scales = finish.scales;
  const shifts = finish.shifts;
  const low = all(finish.low);
  const high = all(finish.high);
  for (; count >= 8; count -= 8, channel += 8, to += 32, from += 32) {
    v128.store(to, finished(v128.load(from), scales, shifts, channel, low, high));
    v128.store(to, finished(v128.load(from, 16), scales, shifts, channel + 4, low, high), 16);
  }
  for (; count > 0; count -= 4, channel += 4, to += 16, from += 16)
    storeSome(to, count, finished(v128.load(from), scales, shifts, channel, low, high));
}
