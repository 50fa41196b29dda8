// The elementwise primitives on one double.

import { Opcode } from './codes';

const ROOT_OF_PI: f64 = 1.772453850905516;

/** exp(-x^2). The square of the leading bits is exact, and the error of a rounded square would be multiplied by 700. */
function bell(x: f64): f64 {
  const leading = <f64>(<f32>x);
  return Math.exp(-leading * leading) * Math.exp((leading - x) * (leading + x));
}

/** A series whose terms all have one sign, for |x| up to 2.5. */
function erfNearZero(x: f64): f64 {
  let sum = x;
  for (let term = x, odd: f64 = 3; abs(term) > 1e-17 * abs(sum); odd += 2) sum += term *= (2 * x * x) / odd;
  return (2 / ROOT_OF_PI) * bell(x) * sum;
}

/** Laplace's continued fraction, from its far end, for x from 1 up. */
function erfcFarOut(x: f64): f64 {
  if (x > 28) return 0;
  let rest = x;
  for (let n = 12 + <i32>(220 / (x * x)); n > 0; n--) rest = x + (0.5 * n) / rest;
  return bell(x) / (ROOT_OF_PI * rest);
}

function erf(x: f64): f64 {
  return abs(x) > 2.5 ? copysign(1 - erfcFarOut(abs(x)), x) : erfNearZero(x);
}

function sigmoid(x: f64): f64 {
  const small = Math.exp(-abs(x));
  return (x >= 0 ? 1 : small) / (1 + small);
}

function mod(a: f64, b: f64): f64 {
  const rest = a % b;
  return rest != 0 && a < 0 != b < 0 ? rest + b : rest;
}

export function doubleResult(op: Opcode, a: f64, b: f64): f64 {
  // prettier-ignore
  switch (op) {
    case Opcode.Abs: return abs(a);
    case Opcode.Acos: return Math.acos(a);
    case Opcode.Acosh: return a < 1 ? NaN : Math.acosh(a);
    case Opcode.Asin: return Math.asin(a);
    case Opcode.Asinh: return Math.asinh(a);
    case Opcode.Atanh: return Math.atanh(a);
    case Opcode.Ceil: return ceil(a);
    case Opcode.Cos: return Math.cos(a);
    case Opcode.Cosh: return Math.cosh(a);
    case Opcode.Erf: return erf(a);
    case Opcode.Erfc: return a >= 1 ? erfcFarOut(a) : 1 - erf(a);
    case Opcode.Exp: return Math.exp(a);
    case Opcode.Expm1: return Math.expm1(a);
    case Opcode.Floor: return floor(a);
    case Opcode.Log: return Math.log(a);
    case Opcode.Log1p: return Math.log1p(a);
    case Opcode.Neg: return -a;
    case Opcode.Relu: return a < 0 ? 0 : a;
    case Opcode.Round: return nearest(a);
    case Opcode.Rsqrt: return 1 / sqrt(a);
    case Opcode.Sigmoid: return sigmoid(a);
    case Opcode.SigmoidSlope: return sigmoid(a) * sigmoid(-a);
    case Opcode.Sign: return abs(a) > 0 ? copysign(1, a) : a;
    case Opcode.Sin: return Math.sin(a);
    case Opcode.Sinh: return Math.sinh(a);
    case Opcode.Softplus: return max(a, 0) + Math.log1p(Math.exp(-abs(a)));
    case Opcode.Sqrt: return sqrt(a);
    case Opcode.Tanh: return Math.tanh(a);
    case Opcode.Add: return a + b;
    case Opcode.Atan2: return Math.atan2(a, b);
    case Opcode.Div: return a / b;
    case Opcode.DivNoNan: return b == 0 ? 0 : a / b;
    case Opcode.FloorDiv: return floor(a / b);
    case Opcode.Maximum: return max(a, b);
    case Opcode.Minimum: return min(a, b);
    case Opcode.Mod: return mod(a, b);
    case Opcode.Mul: return a * b;
    case Opcode.Pow: return a == 1 || (a == -1 && abs(b) == Infinity) ? 1 : Math.pow(a, b);
    case Opcode.Sub: return a - b;
    default: return unreachable();
  }
}

/** The bits of the result, which for a comparison is 0 or 1. */
export function realResult(op: Opcode, a: f64, b: f64): i64 {
  // prettier-ignore
  switch (op) {
    case Opcode.Equal: return <i64>(a == b);
    case Opcode.IsInf: return <i64>(abs(a) == Infinity);
    case Opcode.IsNaN: return <i64>(a != a);
    case Opcode.Less: return <i64>(a < b);
    case Opcode.LessEqual: return <i64>(a <= b);
    default: return reinterpret<i64>(doubleResult(op, a, b));
  }
}
