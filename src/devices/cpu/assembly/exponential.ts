// Exponentials, logarithms and their kin, four at a time and to within a few units in the last place.

import { add, all, allInts, div, entry, mul, mulAdd, polynomial, sub, where, withSignOf } from './vector';

const LN_2: f32 = 0.6931471805599453;

const NUMBERS = memory.data<f32>([
  1, 1.442695041,
  // 1.5 * 2^23 + 127: adding it rounds to a whole number, and leaves that number's exponent field in the low bits.
  12583039,
  // Minus ln 2, in two parts, of which the first times a small whole number is exact.
  -0.693359375, 2.12194440055e-4,
  // Below this, exp is subnormal. Such results are flushed to zero, as on a GPU, because they are slow to compute with.
  -87.33654,
]);

/** (exp(r) - 1 - r) / r^2, fitted for |r| up to half of ln 2. */
const EXP_TAIL = memory.data<f32>([0.5, 0.16666543, 0.04166628, 0.008366602, 0.0013946479]);

function one(): v128 {
  return entry(NUMBERS, 0);
}

/** Finds n in x = n ln 2 + r. */
function doublings(x: v128): v128 {
  return mulAdd(x, entry(NUMBERS, 1), entry(NUMBERS, 2));
}

/** exp(r) - 1. */
function growthOfRest(x: v128, biased: v128): v128 {
  const n = sub(biased, entry(NUMBERS, 2));
  const r = mulAdd(n, entry(NUMBERS, 4), mulAdd(n, entry(NUMBERS, 3), x));
  // By halves, which makes a shorter chain than Horner's rule.
  const square = mul(r, r);
  const high = mulAdd(entry(EXP_TAIL, 4), square, mulAdd(entry(EXP_TAIL, 3), r, entry(EXP_TAIL, 2)));
  return mulAdd(mulAdd(high, square, mulAdd(entry(EXP_TAIL, 1), r, entry(EXP_TAIL, 0))), square, r);
}

/** exp(x) for x up to 88. */
export function decay(x: v128): v128 {
  const biased = doublings(x);
  const power = i32x4.shl(biased, 23);
  return v128.andnot(mulAdd(growthOfRest(x, biased), power, power), f32x4.lt(x, entry(NUMBERS, 5)));
}

export function exp(x: v128): v128 {
  const held = f32x4.pmin(x, all(89));
  const biased = doublings(held);
  // The largest results need 2^128, which is no float, so large ones are computed halved.
  const isHalved = f32x4.gt(x, one());
  const power = i32x4.shl(i32x4.add(biased, isHalved), 23);
  const result = mulAdd(growthOfRest(held, biased), power, power);
  return v128.andnot(add(result, v128.and(result, isHalved)), f32x4.lt(x, entry(NUMBERS, 5)));
}

/** exp(x) - 1 for x up to 88. */
function growth(x: v128): v128 {
  const held = f32x4.pmax(x, entry(NUMBERS, 5));
  const biased = doublings(held);
  const power = i32x4.shl(biased, 23);
  return mulAdd(growthOfRest(held, biased), power, sub(power, one()));
}

export function expm1(x: v128): v128 {
  const isLarge = f32x4.gt(x, all(88));
  return withSignOf(v128.any_true(isLarge) ? where(isLarge, exp(x), growth(x)) : growth(x), x);
}

/** atanh(s) / s, as a series in s^2. */
const ATANH = memory.data<f32>([1, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0]);

export function log(x: v128): v128 {
  const isSubnormal = f32x4.lt(x, all(f32.MIN_NORMAL_VALUE));
  const normal = where(isSubnormal, mul(x, all(8388608)), x);
  // The mantissa is taken from sqrt(1/2) to sqrt(2), and its logarithm is 2 atanh((m - 1) / (m + 1)).
  const shift = i32x4.shr_s(i32x4.sub(normal, all(Mathf.SQRT1_2)), 23);
  const mantissa = i32x4.sub(normal, i32x4.shl(shift, 23));
  const exponent = f32x4.convert_i32x4_s(i32x4.sub(shift, v128.and(isSubnormal, allInts(23))));
  const s = div(sub(mantissa, one()), add(mantissa, one()));
  const inside = mulAdd(exponent, all(LN_2), mul(add(s, s), polynomial(mul(s, s), ATANH, 5)));
  const isInside = v128.and(f32x4.gt(x, all(0)), f32x4.lt(x, all(Infinity)));
  if (i32x4.all_true(isInside)) return inside;
  // The square root has the right edges: NaN for a negative number, and infinity for infinity.
  return where(isInside, inside, where(f32x4.eq(x, all(0)), all(-Infinity), f32x4.sqrt(x)));
}

export function log1p(x: v128): v128 {
  const sum = add(x, one());
  const lost = div(sub(x, sub(sum, one())), sum);
  return withSignOf(add(log(sum), v128.and(lost, f32x4.eq(lost, lost))), x);
}

function decayOfMagnitude(x: v128): v128 {
  return decay(f32x4.neg(f32x4.abs(x)));
}

export function sigmoid(x: v128): v128 {
  const small = decayOfMagnitude(x);
  return div(where(f32x4.ge(x, all(0)), one(), small), add(small, one()));
}

export function sigmoidSlope(x: v128): v128 {
  const small = decayOfMagnitude(x);
  const sum = add(small, one());
  return div(small, mul(sum, sum));
}

export function softplus(x: v128): v128 {
  return add(f32x4.pmax(x, all(0)), log1p(decayOfMagnitude(x)));
}

const SIGN_AND_TWO = memory.data<f32>([-0.0, 2]);

/** 1 - exp(-2 |x|), with the sign of x. */
export function signedShrinkage(x: v128): v128 {
  const shrunk = growth(v128.or(add(x, x), entry(SIGN_AND_TWO, 0)));
  return v128.bitselect(x, shrunk, entry(SIGN_AND_TWO, 0));
}

export function tanhOfShrinkage(shrinkage: v128): v128 {
  return div(shrinkage, sub(entry(SIGN_AND_TWO, 1), v128.andnot(shrinkage, entry(SIGN_AND_TWO, 0))));
}

/** Half of exp(x), which is still finite a little past the point where exp(x) is not. */
function halfExp(x: v128): v128 {
  const root = exp(mul(x, all(0.5)));
  return mul(mul(root, all(0.5)), root);
}

export function sinh(x: v128): v128 {
  const magnitude = f32x4.abs(x);
  const grown = growth(magnitude);
  const near = mul(all(0.5), add(grown, div(grown, add(grown, one()))));
  return withSignOf(where(f32x4.lt(magnitude, all(20)), near, halfExp(magnitude)), x);
}

export function cosh(x: v128): v128 {
  const half = halfExp(f32x4.abs(x));
  return add(half, div(all(0.25), half));
}

/** log(x + sqrt(x^2 ± 1)), given that sum less one. For a large x the square would overflow. */
function hyperbolicAngle(x: v128, sumLessOne: v128): v128 {
  const isLarge = f32x4.gt(x, all(1e8));
  return add(log1p(where(isLarge, x, sumLessOne)), v128.and(isLarge, all(LN_2)));
}

export function asinh(x: v128): v128 {
  const a = f32x4.abs(x);
  const square = mul(a, a);
  return withSignOf(hyperbolicAngle(a, add(a, div(square, add(one(), f32x4.sqrt(add(square, one())))))), x);
}

export function acosh(x: v128): v128 {
  const t = sub(x, one());
  return hyperbolicAngle(x, add(t, mul(f32x4.sqrt(t), f32x4.sqrt(add(x, one())))));
}

export function atanh(x: v128): v128 {
  const a = f32x4.abs(x);
  return withSignOf(mul(all(0.5), log1p(div(add(a, a), sub(one(), a)))), x);
}

/** erf(x) / x as a polynomial in x^2, fitted up to 1, and log(1 - erf(x)), fitted from 1 to 4. */
const ERF_NEAR = memory.data<f32>([
  1.1283791, -0.37612626, 0.112836, -0.026854444, 0.005189535, -0.0008020841, 7.889119e-5,
]);
const ERF_FAR = memory.data<f32>([
  -0.00073345716, -1.1254599, -0.640915, -0.10064365, 0.02063134, -0.0026391128, 0.00015424173,
]);

export function erf(x: v128): v128 {
  const a = f32x4.pmin(f32x4.abs(x), all(4));
  const near = mul(a, polynomial(mul(a, a), ERF_NEAR, 7));
  const far = sub(one(), decay(polynomial(a, ERF_FAR, 7)));
  return withSignOf(where(f32x4.lt(a, one()), near, far), x);
}

/** erfc(a) exp(a^2) / t as a polynomial in t = 1 / (1 + 0.4 a), fitted for a from 0 to where the result vanishes. */
const ERFC_LOW = memory.data<f32>([0.225635589, 0.226420152, 0.202049981, 0.192764308]);
const ERFC_HIGH = memory.data<f32>([0.0812186912, 0.0858685683, 0.0858008892, -0.141188015, 0.0414298978]);

export function erfc(x: v128): v128 {
  const a = f32x4.pmin(f32x4.abs(x), all(10));
  const t = div(one(), mulAdd(a, all(0.4), one()));
  const square = mul(t, t);
  const fit = mul(t, mulAdd(mul(square, square), polynomial(t, ERFC_HIGH, 5), polynomial(t, ERFC_LOW, 4)));
  // The square of a's leading bits is exact, and the error of a rounded square would be multiplied by 100.
  const leading = v128.and(a, allInts(-4096));
  const above = mul(
    mul(fit, decay(f32x4.neg(mul(leading, leading)))),
    decay(mul(sub(leading, a), add(leading, a))),
  );
  return where(f32x4.lt(x, all(0)), sub(all(2), above), above);
}
