// Stockham's FFT, which needs no reordering. A vector holds two complex numbers, of two neighbouring butterflies.

import { add, all, mul, sub, swapNeighbours } from '../vector';
import { BUTTERFLIES_IN_UNIT, TWIDDLES_IN_UNIT } from './units';

function at(array: usize, index: i32): usize {
  return array + ((<usize>index) << 3);
}

/** `exp(-2πi share)` in doubles, for a share from 0 to 1, by its series. The standard library's would need static data. */
function rootAt(share: f64): v128 {
  const angle = -2 * Math.PI * (share - nearest(share));
  let real: f64 = 1, imaginary: f64 = 0; // prettier-ignore
  for (let n: f64 = 28; n > 0; n--) {
    const next = 1 - (imaginary * angle) / n;
    imaginary = (real * angle) / n;
    real = next;
  }
  return f64x2(real, imaginary);
}

/** A unit is a run of the roots of unity. */
export function fillTwiddles(first: i32, end: i32, twiddles: usize, length: i32): void {
  const step = rootAt(1.0 / <f64>length);
  const cosine = f64x2.extract_lane(step, 0), sine = f64x2.extract_lane(step, 1); // prettier-ignore
  for (let unit = first; unit < end; unit++) {
    let root = rootAt(<f64>(unit * TWIDDLES_IN_UNIT) / <f64>length);
    for (let i = 0; i < TWIDDLES_IN_UNIT; i++) {
      v128.store64_lane(at(twiddles, unit * TWIDDLES_IN_UNIT + i), f32x4.demote_f64x2_zero(root), 0);
      root = f64x2.add(
        f64x2.mul(root, f64x2.splat(cosine)),
        f64x2.mul(f64x2.shuffle(root, root, 1, 0), f64x2(-sine, sine)),
      );
    }
  }
}

/** `-i x`. `signs` flips the imaginary parts. */
function turned(x: v128, signs: v128): v128 {
  return v128.xor(swapNeighbours(x), signs);
}

function times(x: v128, y: v128, signs: v128): v128 {
  return sub(mul(x, f32x4.shuffle(y, y, 0, 0, 2, 2)), mul(turned(x, signs), f32x4.shuffle(y, y, 1, 1, 3, 3)));
}

/** The second goes first, so that the first wins where a butterfly has no neighbour and both have one place. */
function put(first: usize, second: usize, offset: usize, values: v128): void {
  v128.store64_lane(second + offset, values, 1);
  v128.store64_lane(first + offset, values, 0);
}

function butterflies(
  radix: i32,
  start: i32,
  end: i32,
  from: usize,
  to: usize,
  twiddles: usize,
  count: i32,
  stride: i32,
): void {
  const signs = i64x2.shl(i64x2.splat(<i64>(stride > 0)), 63);
  const gap = at(0, count), step = at(0, stride); // prettier-ignore
  let inner = start % stride;
  for (let butterfly = start; butterfly < end; butterfly += 2) {
    const outer = butterfly - inner;
    const hasNeighbour = <i32>(butterfly + 1 < end);
    const nextInner = select<i32>(0, inner + hasNeighbour, inner + hasNeighbour == stride);
    const nextOuter = butterfly + hasNeighbour - nextInner;
    const first = at(to, radix * outer + inner), second = at(to, radix * nextOuter + nextInner); // prettier-ignore
    inner = select<i32>(0, nextInner + 1, nextInner + 1 == stride);

    const w = v128.load64_lane(at(twiddles, nextOuter), v128.load64_zero(at(twiddles, outer)), 1);
    const source = at(from, butterfly);
    const a = v128.load(source), b = v128.load(source + gap); // prettier-ignore
    if (radix == 2) {
      inline.always(put(first, second, 0, add(a, b)));
      inline.always(put(first, second, step, times(sub(a, b), w, signs)));
      continue;
    }
    const c = v128.load(source + 2 * gap), w2 = times(w, w, signs); // prettier-ignore
    if (radix == 3) {
      const level = sub(a, mul(add(b, c), all(0.5)));
      const side = mul(turned(sub(b, c), signs), all(0.8660254037844386));
      inline.always(put(first, second, 0, add(a, add(b, c))));
      inline.always(put(first, second, step, times(add(level, side), w, signs)));
      inline.always(put(first, second, 2 * step, times(sub(level, side), w2, signs)));
      continue;
    }
    const d = v128.load(source + 3 * gap), w3 = times(w2, w, signs); // prettier-ignore
    if (radix == 4) {
      const even = add(a, c), odd = add(b, d), level = sub(a, c), side = turned(sub(b, d), signs); // prettier-ignore
      inline.always(put(first, second, 0, add(even, odd)));
      inline.always(put(first, second, step, times(add(level, side), w, signs)));
      inline.always(put(first, second, 2 * step, times(sub(even, odd), w2, signs)));
      inline.always(put(first, second, 3 * step, times(sub(level, side), w3, signs)));
      continue;
    }
    // The cosines and sines of one and two fifths of a turn.
    const cos1 = all(0.30901699437494745), cos2 = all(-0.8090169943749475); // prettier-ignore
    const sin1 = all(0.9510565162951535), sin2 = all(0.5877852522924731); // prettier-ignore
    const e = v128.load(source + 4 * gap);
    const far = add(b, e), near = add(c, d), farSide = turned(sub(b, e), signs), nearSide = turned(sub(c, d), signs); // prettier-ignore
    const level1 = add(a, add(mul(far, cos1), mul(near, cos2))), side1 = add(mul(farSide, sin1), mul(nearSide, sin2)); // prettier-ignore
    const level2 = add(a, add(mul(far, cos2), mul(near, cos1))), side2 = sub(mul(farSide, sin2), mul(nearSide, sin1)); // prettier-ignore
    inline.always(put(first, second, 0, add(a, add(far, near))));
    inline.always(put(first, second, step, times(add(level1, side1), w, signs)));
    inline.always(put(first, second, 2 * step, times(add(level2, side2), w2, signs)));
    inline.always(put(first, second, 3 * step, times(sub(level2, side2), w3, signs)));
    inline.always(put(first, second, 4 * step, times(sub(level1, side1), times(w2, w2, signs), signs)));
  }
}

/** A unit is some butterflies of one row. */
export function fftPass(
  first: i32,
  end: i32,
  from: usize,
  to: usize,
  twiddles: usize,
  length: i32,
  radix: i32,
  stride: i32,
): void {
  const count = length / radix;
  const parts = (count + BUTTERFLIES_IN_UNIT - 1) / BUTTERFLIES_IN_UNIT;
  for (let unit = first; unit < end; unit++) {
    const row = (unit / parts) * length, start = (unit % parts) * BUTTERFLIES_IN_UNIT; // prettier-ignore
    const stop = min(start + BUTTERFLIES_IN_UNIT, count);
    if (radix == 4)
      inline.always(butterflies(4, start, stop, at(from, row), at(to, row), twiddles, count, stride));
    else butterflies(radix, start, stop, at(from, row), at(to, row), twiddles, count, stride);
  }
}
