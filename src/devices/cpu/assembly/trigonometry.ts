import { add, all, mul, polynomial, swapHalves, where } from './vector';

const SINE = memory.data<f32>([1, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362880.0]);
const COSINE = memory.data<f32>([1, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0]);

/** Up to this, doubles are precise enough to take the whole quarter turns off an angle. */
export function isModerateAngle(x: v128): v128 {
  return f32x4.le(f32x4.abs(x), all(32768));
}

/** x - quarters * pi / 2, for the two low lanes. Pi is in two parts, so that the first product is exact. */
function lessQuarterTurns(x: v128, quarters: v128): v128 {
  const turns = f64x2.promote_low_f32x4(quarters);
  const rough = f64x2.sub(f64x2.promote_low_f32x4(x), f64x2.mul(turns, f64x2.splat(1.5707963267341256)));
  return f32x4.demote_f64x2_zero(f64x2.sub(rough, f64x2.mul(turns, f64x2.splat(6.077100506506192e-11))));
}

/** sin(x + extra * pi / 2), where `extra` is whole, for a moderate angle. */
export function sineAfterQuarters(x: v128, extra: v128): v128 {
  // Taking off -0 turns would make an angle of -0 positive.
  const quarters = add(f32x4.nearest(mul(x, all(2 / Mathf.PI))), all(0));
  const low = lessQuarterTurns(x, quarters);
  const angle = f32x4.shuffle(low, lessQuarterTurns(swapHalves(x), swapHalves(quarters)), 0, 1, 4, 5);
  const square = mul(angle, angle);
  const quadrant = i32x4.add(i32x4.trunc_sat_f32x4_s(quarters), extra);
  const isOdd = i32x4.shr_s(i32x4.shl(quadrant, 31), 31);
  const value = where(isOdd, polynomial(square, COSINE, 5), mul(angle, polynomial(square, SINE, 5)));
  return v128.xor(value, i32x4.shl(i32x4.shr_u(quadrant, 1), 31));
}
