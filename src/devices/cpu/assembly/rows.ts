// Kernels that fold a row and then rewrite it. A unit is a row.

import { fill, scale } from './arrays';
import { BLOCK, Format } from './codes';
import { decay, log } from './exponential';
import { elementAt } from './formats';
import { asFloats, storeNarrow } from './narrow';
import { reportFailure, workspace } from './thread';
import {
  add,
  all,
  at,
  div,
  loadSome,
  mul,
  mulAdd,
  storeSome,
  sub,
  swapHalves,
  swapNeighbours,
  total,
} from './vector';

/** Never minus infinity, which would make a NaN of a masked value less itself. A NaN is passed over. */
export function largestOf(row: usize, length: i32): f32 {
  let even = all(-f32.MAX_VALUE);
  let odd = even;
  for (; length >= 8; length -= 8, row += 32) {
    even = f32x4.pmax(even, v128.load(row));
    odd = f32x4.pmax(odd, v128.load(row, 16));
  }
  for (; length > 0; length -= 4, row += 16) even = f32x4.pmax(even, loadSome(row, length, even));
  even = f32x4.pmax(even, odd);
  even = f32x4.pmax(even, swapHalves(even));
  return f32x4.extract_lane(f32x4.pmax(even, swapNeighbours(even)), 0);
}

/** Writes exp(x - largest), and gives the sum. A float sum keeps more digits when it is added up in blocks. */
export function exponentiate(to: usize, row: usize, length: i32, largest: f32): f32 {
  const shift = all(largest);
  let sum: f64 = 0;
  while (length >= 4) {
    const count = min(length & ~3, BLOCK);
    let block = all(0);
    for (const end = at(row, count); row < end; row += 16, to += 16) {
      const weights = decay(sub(v128.load(row), shift));
      v128.store(to, weights);
      block = add(block, weights);
    }
    sum += f32x4.extract_lane(total(block), 0);
    length -= count;
  }
  if (length > 0) {
    const weights = decay(sub(loadSome(row, length, all(-Infinity)), shift));
    storeSome(to, length, weights);
    sum += f32x4.extract_lane(total(weights), 0);
  }
  return <f32>sum;
}

/** A row of nothing but minus infinity has no distribution. */
function normalizerOf(sum: f32): v128 {
  return all(sum == 0 ? NaN : sum);
}

/**
 * A row of halves is converted to floats, and its results are converted back. Both lie in the workspace, or for a long
 * row in `spare`, which has room for two rows of floats and two vectors for each.
 */
@unmanaged
class Rows {
  length: i32;
  format: Format;
  spare: usize;

  private roomFor(index: i32): usize {
    return this.spare ? at(this.spare, index * 2 * (this.length + 4)) : workspace;
  }

  input(array: usize, index: i32): usize {
    return asFloats(
      this.format,
      this.roomFor(index),
      elementAt(array, index * this.length, this.format),
      this.length,
    );
  }

  output(array: usize, index: i32): usize {
    return this.format == Format.float32
      ? at(array, index * this.length)
      : at(this.roomFor(index), this.length + 4);
  }

  finish(array: usize, index: i32): void {
    if (this.format == Format.float32) return;
    const row = elementAt(array, index * this.length, this.format);
    storeNarrow(this.format, row, 1, this.output(array, index), this.length);
  }
}

export function softmax(
  first: i32,
  end: i32,
  rows: Rows,
  logits: usize,
  output: usize,
  wantsLog: bool,
): void {
  const length = rows.length;
  for (let index = first; index < end; rows.finish(output, index++)) {
    const row = rows.input(logits, index);
    const to = rows.output(output, index);
    const largest = largestOf(row, length);
    const sum = normalizerOf(exponentiate(to, row, length, largest));
    if (!wantsLog) {
      scale(to, div(all(1), sum), length);
      continue;
    }
    const logSum = log(sum);
    for (let i = 0; i < length; i += 4) {
      inline.always(storeSome(at(to, i), length - i, sub(sub(v128.load(at(row, i)), all(largest)), logSum)));
    }
  }
}

export function crossEntropy(
  first: i32,
  end: i32,
  rows: Rows,
  logits: usize,
  labels: usize,
  losses: usize,
  slopes: usize,
  ignores: bool,
  ignoredLabel: i32,
): void {
  const length = rows.length;
  for (let index = first; index < end; index++) {
    const row = at(logits, index * length);
    const to = at(slopes, index * length);
    const label = load<i32>(at(labels, index));
    const isIgnored = ignores && label == ignoredLabel;
    if (isIgnored || <u32>label >= <u32>length) {
      if (!isIgnored) reportFailure(label);
      store<f32>(at(losses, index), 0);
      fill(to, all(0), length);
      continue;
    }
    const largest = largestOf(row, length);
    const sum = normalizerOf(exponentiate(to, row, length, largest));
    store<f32>(at(losses, index), f32x4.extract_lane(log(sum), 0) - (load<f32>(at(row, label)) - largest));
    scale(to, div(all(1), sum), length);
    store<f32>(at(to, label), load<f32>(at(to, label)) - 1);
  }
}

/** The mean of a row's distances from `origin`, or of their squares. */
function meanFrom(origin: v128, row: usize, length: i32, isSquared: bool): v128 {
  let sum: f64 = 0;
  for (let start = 0; start < length; start += BLOCK) {
    let block = all(0);
    for (let i = start; i < min(start + BLOCK, length); i += 8) {
      const isWhole = i + 8 <= length;
      const low = sub(isWhole ? v128.load(at(row, i)) : loadSome(at(row, i), length - i, origin), origin);
      const high = sub(
        isWhole ? v128.load(at(row, i), 16) : loadSome(at(row, i + 4), length - i - 4, origin),
        origin,
      );
      block = add(block, isSquared ? mulAdd(low, low, mul(high, high)) : add(low, high));
    }
    sum += f32x4.extract_lane(total(block), 0);
  }
  return all(<f32>(sum / length));
}

/** One over the deviation, for a row whose squares overflow a float. */
function inverseInDoubles(mean: f64, row: usize, length: i32): v128 {
  let sum: f64 = 0;
  for (let i = 0; i < length; i++) {
    const distance = <f64>load<f32>(at(row, i)) - mean;
    sum += distance * distance;
  }
  return all(<f32>(1 / sqrt(sum / length)));
}

/** Layer normalisation, or without `isCentered`, RMS normalisation. It also writes each row's mean and 1 / deviation. */
export function normalize(
  first: i32,
  end: i32,
  rows: Rows,
  source: usize,
  gain: usize,
  offset: usize,
  output: usize,
  means: usize,
  inverses: usize,
  isCentered: bool,
  epsilon: f32,
): void {
  const length = rows.length;
  for (let index = first; index < end; rows.finish(output, index++)) {
    const row = rows.input(source, index);
    const to = rows.output(output, index);
    let mean = all(0);
    // The second pass restores the digits that a row far from zero loses in the first.
    for (let pass = 0; isCentered && pass < 2; pass++) mean = add(mean, meanFrom(mean, row, length, false));
    let inverse = div(all(1), f32x4.sqrt(add(meanFrom(mean, row, length, true), all(epsilon))));
    if (f32x4.extract_lane(inverse, 0) == 0)
      inverse = inverseInDoubles(f32x4.extract_lane(mean, 0), row, length);
    v128.store32_lane(at(means, index), mean, 0);
    v128.store32_lane(at(inverses, index), inverse, 0);
    for (let i = 0; i < length; i += 4) {
      const scaled = mul(mul(sub(v128.load(at(row, i)), mean), inverse), v128.load(at(gain, i)));
      inline.always(
        storeSome(at(to, i), length - i, offset ? add(scaled, v128.load(at(offset, i))) : scaled),
      );
    }
  }
}
