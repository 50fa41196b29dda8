// Philox 4x32-10 (Salmon et al., 2011), drawn exactly as shaders/random.wgsl draws it.

import { Distribution } from './codes';
import { log } from './exponential';
import { sineAfterQuarters } from './trigonometry';
import { all, at, mul, sub, where } from './vector';

@unmanaged
class Stream {
  callLow: u32;
  callHigh: u32;
}

function randomBits(stream: Stream, key: usize, quad: u32, attempt: u32): v128 {
  let x = quad, y = attempt, z = stream.callLow, w = stream.callHigh; // prettier-ignore
  for (let round: u32 = 0; round < 10; round++) {
    const first = <u64>x * 0xd2511f53;
    const second = <u64>z * 0xcd9e8d57;
    x = (<u32>(second >> 32)) ^ y ^ (load<u32>(key) + round * 0x9e3779b9);
    z = (<u32>(first >> 32)) ^ w ^ (load<u32>(key, 4) + round * 0xbb67ae85);
    y = <u32>second;
    w = <u32>first;
  }
  return i32x4(x, y, z, w);
}

/** From 0 up to 1, in steps of 2^-24. */
function toUnit(bits: v128): v128 {
  return mul(f32x4.convert_i32x4_s(i32x4.shr_u(bits, 8)), all(1.0 / 16777216.0));
}

/** Box and Muller's transform, of each pair of lanes. */
function toNormal(bits: v128): v128 {
  const unit = toUnit(bits);
  const radius = f32x4.sqrt(mul(all(-2), log(sub(all(1), f32x4.shuffle(unit, unit, 0, 0, 2, 2)))));
  const angle = mul(all(2 * Mathf.PI), f32x4.shuffle(unit, unit, 1, 1, 3, 3));
  return mul(radius, sineAfterQuarters(angle, i32x4(1, 0, 1, 0)));
}

/** Scales 64 random bits to the range, since 32 would favour some values of a large one. */
function toRange(upper: v128, lower: v128, range: v128): v128 {
  const low = i64x2.add(
    i64x2.extmul_low_i32x4_u(upper, range),
    i64x2.shr_u(i64x2.extmul_low_i32x4_u(lower, range), 32),
  );
  const high = i64x2.add(
    i64x2.extmul_high_i32x4_u(upper, range),
    i64x2.shr_u(i64x2.extmul_high_i32x4_u(lower, range), 32),
  );
  return i32x4.shuffle(low, high, 1, 3, 5, 7);
}

function draw(stream: Stream, key: usize, quad: u32, distribution: Distribution, range: i32): v128 {
  if (distribution == Distribution.uniform) return toUnit(randomBits(stream, key, quad, 0));
  if (distribution == Distribution.integer) {
    return toRange(randomBits(stream, key, quad, 0), randomBits(stream, key, quad, 1), i32x4.splat(range));
  }
  let sample = all(3);
  let isWanted = i32x4.splat(-1);
  for (let attempt: u32 = 0; v128.any_true(isWanted); attempt++) {
    sample = where(isWanted, toNormal(randomBits(stream, key, quad, attempt)), sample);
    isWanted = f32x4.gt(f32x4.abs(sample), all(distribution == Distribution.normal ? Infinity : 2));
  }
  return sample;
}

/** A unit is four values. Each key is two words. */
export function random(
  first: i32,
  end: i32,
  output: usize,
  keys: usize,
  quadsPerKey: i32,
  stream: Stream,
  distribution: Distribution,
  range: i32,
): void {
  for (let quad = first; quad < end;) {
    const key = at(keys, 2 * (quad / quadsPerKey));
    for (let own = quad % quadsPerKey; own < quadsPerKey && quad < end; own++, quad++)
      v128.store(at(output, 4 * quad), draw(stream, key, own, distribution, range));
  }
}
