// Each elementwise primitive, over a block. A bool is an int32 of 0 or 1.

import { Opcode } from './codes';
import * as exponential from './exponential';
import { lanewise } from './lanewise';
import { isModerateAngle, sineAfterQuarters } from './trigonometry';
import { add, all, allInts, at, div, mul, sub, where, withSignOf } from './vector';

function asBool(mask: v128): v128 {
  return i32x4.shr_u(mask, 31);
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

/** Each lane chooses its own method, or its last bit would depend on its neighbours, and on what lies past the end. */
function sineOrCosine(op: Opcode, x: v128): v128 {
  const isModerate = isModerateAngle(x);
  const result = sineAfterQuarters(x, allInts(<i32>(op == Opcode.Cos)));
  return i32x4.all_true(isModerate) ? result : where(isModerate, result, lanewise(op, x, x));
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
    case Opcode.Abs: return f32x4.abs(a);
    case Opcode.Acosh: return exponential.acosh(a);
    case Opcode.Asinh: return exponential.asinh(a);
    case Opcode.Atanh: return exponential.atanh(a);
    case Opcode.Ceil: return f32x4.ceil(a);
    case Opcode.Cosh: return exponential.cosh(a);
    case Opcode.Erf: return exponential.erf(a);
    case Opcode.Erfc: return exponential.erfc(a);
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
    case Opcode.Cos: return sineOrCosine(op, a);

    case Opcode.DivNoNan: return v128.andnot(div(a, b), f32x4.eq(b, all(0)));
    case Opcode.FloorDiv: return f32x4.floor(div(a, b));
    case Opcode.Pow: return pow(a, b);

    case Opcode.Equal: return asBool(f32x4.eq(a, b));
    case Opcode.IsInf: return asBool(f32x4.eq(f32x4.abs(a), all(Infinity)));
    case Opcode.IsNaN: return asBool(f32x4.ne(a, a));
    case Opcode.LessEqual: return asBool(f32x4.le(a, b));
    case Opcode.LogicalAnd: case Opcode.BitwiseAnd: return v128.and(a, b);
    case Opcode.LogicalNot: return v128.xor(a, allInts(1));
    case Opcode.LogicalOr: case Opcode.BitwiseOr: return v128.or(a, b);
    case Opcode.BitwiseXor: return v128.xor(a, b);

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

function computeCheap(op: Opcode, a: v128, b: v128): v128 {
  if (op == Opcode.Add) return add(a, b);
  if (op == Opcode.Sub) return sub(a, b);
  if (op == Opcode.Mul) return mul(a, b);
  if (op == Opcode.Div) return div(a, b);
  return op == Opcode.Relu ? f32x4.pmax(a, all(0)) : asBool(f32x4.lt(a, b));
}

/** For a constant `op`. With so little arithmetic the loop itself is much of the cost, so it is unrolled. */
function applyCheap(op: Opcode, out: usize, a: usize, b: usize, end: usize): void {
  for (; out + 64 <= end; out += 64, a += 64, b += 64) {
    v128.store(out, computeCheap(op, v128.load(a), v128.load(b)));
    v128.store(out, computeCheap(op, v128.load(a, 16), v128.load(b, 16)), 16);
    v128.store(out, computeCheap(op, v128.load(a, 32), v128.load(b, 32)), 32);
    v128.store(out, computeCheap(op, v128.load(a, 48), v128.load(b, 48)), 48);
  }
  for (; out < end; out += 16, a += 16, b += 16)
    v128.store(out, computeCheap(op, v128.load(a), v128.load(b)));
}

/** Writes whole vectors. The commonest ops have a loop of their own, and the rest choose again at each vector. */
export function apply(op: Opcode, out: usize, a: usize, b: usize, c: usize, count: i32): void {
  const end = at(out, count);
  // prettier-ignore
  switch (op) {
    case Opcode.Add: inline.always(applyCheap(Opcode.Add, out, a, b, end)); break;
    case Opcode.Sub: inline.always(applyCheap(Opcode.Sub, out, a, b, end)); break;
    case Opcode.Mul: inline.always(applyCheap(Opcode.Mul, out, a, b, end)); break;
    case Opcode.Div: inline.always(applyCheap(Opcode.Div, out, a, b, end)); break;
    case Opcode.Relu: inline.always(applyCheap(Opcode.Relu, out, a, b, end)); break;
    case Opcode.Less: inline.always(applyCheap(Opcode.Less, out, a, b, end)); break;
    case Opcode.Exp: for (; out < end; out += 16, a += 16) v128.store(out, exponential.exp(v128.load(a))); break;
    case Opcode.Tanh: applyTanh(out, a, end); break;
    case Opcode.Where:
      for (; out < end; out += 16, a += 16, b += 16, c += 16) {
        v128.store(out, where(i32x4.neg(v128.load(a)), v128.load(b), v128.load(c)));
      }
      break;
    default: for (; out < end; out += 16, a += 16, b += 16) v128.store(out, compute(op, v128.load(a), v128.load(b)));
  }
}

/** In two loops, since a processor overlaps the turns of a short one better. */
function applyTanh(out: usize, a: usize, end: usize): void {
  for (let to = out; to < end; to += 16, a += 16) v128.store(to, exponential.signedShrinkage(v128.load(a)));
  for (; out < end; out += 16) v128.store(out, exponential.tanhOfShrinkage(v128.load(out)));
}
