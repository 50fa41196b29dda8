// Each elementwise primitive, over a block. A bool is an int32 of 0 or 1.

import { Opcode } from './codes';
import * as exponential from './exponential';
import { lanewise } from './lanewise';
import { isModerateAngle, sineAfterQuarters } from './trigonometry';
import { add, all, allInts, at, div, mul, sub, where, withSignOf } from './vector';

function asBool(mask: v128): v128 {
  return i32x4.shr_u(mask, 31);
}

/** A quotient may be off in its last bit, on the wrong side of a whole number. */
function floorDiv(a: v128, b: v128): v128 {
  const quotient = div(a, b);
  const nearest = f32x4.nearest(quotient);
  return where(f32x4.eq(mul(nearest, b), a), nearest, f32x4.floor(quotient));
}

/** Small whole powers are multiplied out, which is quick, and exact where it can be. */
function pow(base: v128, exponent: v128): v128 {
  const isSmall = v128.and(f32x4.eq(f32x4.abs(f32x4.floor(exponent)), exponent), f32x4.le(exponent, all(6)));
  let rest = v128.and(i32x4.trunc_sat_f32x4_s(exponent), isSmall);
  let result = all(1);
  for (let square = base; v128.any_true(rest); square = mul(square, square), rest = i32x4.shr_u(rest, 1)) {
    result = where(i32x4.shr_s(i32x4.shl(rest, 31), 31), mul(result, square), result);
  }
  return i32x4.all_true(isSmall) ? result : where(isSmall, result, lanewise(Opcode.Pow, base, exponent));
}

/** The ops that reductions fold with. */
export function combine(op: Opcode, a: v128, b: v128): v128 {
  // prettier-ignore
  switch (op) {
    case Opcode.Add: return add(a, b);
    case Opcode.Mul: return mul(a, b);
    case Opcode.Maximum: return f32x4.max(a, b);
    case Opcode.Minimum: return f32x4.min(a, b);
    case Opcode.AddInt: return i32x4.add(a, b);
    case Opcode.MulInt: return i32x4.mul(a, b);
    case Opcode.MaximumInt: return i32x4.max_s(a, b);
    case Opcode.MinimumInt: return i32x4.min_s(a, b);
    default: return unreachable();
  }
}

function compute(op: Opcode, a: v128, b: v128): v128 {
  // prettier-ignore
  switch (op) {
    case Opcode.ToFloat: return f32x4.convert_i32x4_s(a);
    case Opcode.ToInt: return i32x4.trunc_sat_f32x4_s(a);
    case Opcode.ToBool: return asBool(f32x4.ne(a, all(0)));
    case Opcode.ToBoolInt: return asBool(i32x4.ne(a, allInts(0)));

    case Opcode.Abs: return f32x4.abs(a);
    case Opcode.Acosh: return exponential.acosh(a);
    case Opcode.Asinh: return exponential.asinh(a);
    case Opcode.Atanh: return exponential.atanh(a);
    case Opcode.Ceil: return f32x4.ceil(a);
    case Opcode.Cosh: return exponential.cosh(a);
    case Opcode.Erf: return exponential.erf(a);
    case Opcode.Expm1: return exponential.expm1(a);
    case Opcode.Floor: return f32x4.floor(a);
    case Opcode.Log: return exponential.log(a);
    case Opcode.Log1p: return exponential.log1p(a);
    case Opcode.Neg: return f32x4.neg(a);
    case Opcode.Round: return f32x4.nearest(a);
    case Opcode.Rsqrt: return div(all(1), f32x4.sqrt(a));
    case Opcode.Sigmoid: return exponential.sigmoid(a);
    case Opcode.SigmoidSlope: return exponential.sigmoidSlope(a);
    case Opcode.Sign: return where(f32x4.gt(f32x4.abs(a), all(0)), withSignOf(all(1), a), a);
    case Opcode.Sinh: return exponential.sinh(a);
    case Opcode.Softplus: return exponential.softplus(a);
    case Opcode.Sqrt: return f32x4.sqrt(a);
    case Opcode.Sin:
    case Opcode.Cos: return isModerateAngle(a) ? sineAfterQuarters(a, allInts(<i32>(op == Opcode.Cos))) : lanewise(op, a, b);

    case Opcode.DivNoNan: return v128.andnot(div(a, b), f32x4.eq(b, all(0)));
    case Opcode.FloorDiv: return floorDiv(a, b);
    case Opcode.Pow: return pow(a, b);

    case Opcode.Equal: return asBool(f32x4.eq(a, b));
    case Opcode.IsInf: return asBool(f32x4.eq(f32x4.abs(a), all(Infinity)));
    case Opcode.IsNaN: return asBool(f32x4.ne(a, a));
    case Opcode.LessEqual: return asBool(f32x4.le(a, b));
    case Opcode.LogicalAnd: return v128.and(a, b);
    case Opcode.LogicalNot: return v128.xor(a, allInts(1));
    case Opcode.LogicalOr: return v128.or(a, b);

    case Opcode.AbsInt: return i32x4.abs(a);
    case Opcode.NegInt: return i32x4.neg(a);
    case Opcode.ReluInt: return i32x4.max_s(a, allInts(0));
    case Opcode.SignInt: return i32x4.max_s(i32x4.min_s(a, allInts(1)), allInts(-1));
    case Opcode.SubInt: return i32x4.sub(a, b);
    case Opcode.EqualInt: return asBool(i32x4.eq(a, b));
    case Opcode.LessInt: return asBool(i32x4.lt_s(a, b));
    case Opcode.LessEqualInt: return asBool(i32x4.le_s(a, b));

    case Opcode.Maximum: case Opcode.Minimum:
    case Opcode.AddInt: case Opcode.MulInt: case Opcode.MaximumInt: case Opcode.MinimumInt: return combine(op, a, b);
    default: return lanewise(op, a, b);
  }
}

/** Writes whole vectors. The commonest ops have a loop of their own, and the rest choose again at each vector. */
export function apply(op: Opcode, out: usize, a: usize, b: usize, c: usize, count: i32): void {
  const end = at(0, count);
  let i: usize = 0;
  // prettier-ignore
  switch (op) {
    case Opcode.Add: do v128.store(out + i, add(v128.load(a + i), v128.load(b + i))); while ((i += 16) < end); break;
    case Opcode.Sub: do v128.store(out + i, sub(v128.load(a + i), v128.load(b + i))); while ((i += 16) < end); break;
    case Opcode.Mul: do v128.store(out + i, mul(v128.load(a + i), v128.load(b + i))); while ((i += 16) < end); break;
    case Opcode.Div: do v128.store(out + i, div(v128.load(a + i), v128.load(b + i))); while ((i += 16) < end); break;
    case Opcode.Relu: do v128.store(out + i, f32x4.pmax(v128.load(a + i), all(0))); while ((i += 16) < end); break;
    case Opcode.Exp: do v128.store(out + i, exponential.exp(v128.load(a + i))); while ((i += 16) < end); break;
    case Opcode.Tanh: do v128.store(out + i, exponential.tanh(v128.load(a + i))); while ((i += 16) < end); break;
    case Opcode.Less:
      do v128.store(out + i, asBool(f32x4.lt(v128.load(a + i), v128.load(b + i)))); while ((i += 16) < end);
      break;
    case Opcode.Where:
      do v128.store(out + i, where(i32x4.neg(v128.load(a + i)), v128.load(b + i), v128.load(c + i))); while ((i += 16) < end);
      break;
    default: do v128.store(out + i, compute(op, v128.load(a + i), v128.load(b + i))); while ((i += 16) < end);
  }
}
