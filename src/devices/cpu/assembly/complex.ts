// The elementwise primitives on one complex64, in doubles, in which no square of a part overflows. The branch cuts are
// those of C and NumPy. The inverse functions use the forms in Kahan's "Branch Cuts for Complex Elementary Functions".

import { Opcode } from './codes';

/** A function gives its result in these two, since it can return only one number. */
let re: f64 = 0;
let im: f64 = 0;

function give(x: f64, y: f64): void {
  re = x;
  im = y;
}

export function realOf(bits: i64): f64 {
  return reinterpret<f32>(<i32>bits);
}

export function imagOf(bits: i64): f64 {
  return reinterpret<f32>(<i32>(bits >> 32));
}

export function complexOf(x: f32, y: f32): i64 {
  return (<i64>reinterpret<u32>(x)) | ((<i64>reinterpret<u32>(y)) << 32);
}

function magnitude(x: f64, y: f64): f64 {
  return abs(x) == Infinity || abs(y) == Infinity ? Infinity : sqrt(x * x + y * y);
}

function multiply(a: f64, b: f64, c: f64, d: f64): void {
  give(a * c - b * d, a * d + b * c);
}

function divide(a: f64, b: f64, c: f64, d: f64): void {
  const square = c * c + d * d;
  if (d == 0) give(a / c, b / c);
  else if (square == Infinity) give(a * 0, b * 0);
  else give((a * c + b * d) / square, (b * c - a * d) / square);
}

/** A zero stays one beside an infinite factor. */
function timesSine(factor: f64, angle: f64): f64 {
  return angle == 0 ? angle : factor * Math.sin(angle);
}

function exp(x: f64, y: f64): void {
  give(Math.exp(x) * Math.cos(y), timesSine(Math.exp(x), y));
}

function log1p(x: f64, y: f64): void {
  const isSmall = max(abs(x), abs(y)) < 0.5;
  give(isSmall ? 0.5 * Math.log1p(x * (2 + x) + y * y) : Math.log(magnitude(1 + x, y)), Math.atan2(y, 1 + x));
}

function root(x: f64, y: f64): void {
  const larger = sqrt(0.5 * (abs(x) + magnitude(x, y)));
  const smaller = larger == 0 || abs(y) == Infinity ? abs(y) : (0.5 * abs(y)) / larger;
  give(x < 0 ? smaller : larger, copysign(x < 0 ? larger : smaller, y));
}

function power(x: f64, y: f64, c: f64, d: f64): void {
  // Small whole powers are multiplied out, so that they are exact where they can be.
  if (d == 0 && floor(c) == c && abs(c) <= 32) {
    give(1, 0);
    for (let i = 0; i < abs(c); i++) multiply(re, im, x, y);
    if (c < 0) divide(1, 0, re, im);
  } else if (x == 0 && y == 0) give(c > 0 ? 0 : NaN, c > 0 ? 0 : NaN);
  else {
    multiply(c, d, Math.log(magnitude(x, y)), Math.atan2(y, x));
    exp(re, im);
  }
}

/** Past 100 it is flat, and the squares would soon overflow. */
function tanh(x: f64, y: f64): void {
  const held = max(min(x, 100), -100);
  const sinh = Math.sinh(held);
  const cos = Math.cos(y);
  divide(sinh * Math.cosh(held), cos * Math.sin(y), sinh * sinh + cos * cos, 0);
}

function sigmoid(x: f64, y: f64): void {
  exp(-abs(x), x < 0 ? y : -y);
  divide(x < 0 ? re : 1, x < 0 ? im : 0, 1 + re, im);
}

/** The inverse sine, or the inverse cosine, from the roots of 1 - z and 1 + z. */
function arc(x: f64, y: f64, isCosine: bool): void {
  root(1 - x, -y);
  const a = re;
  const b = im;
  root(1 + x, y);
  if (isCosine) give(2 * Math.atan2(a, re), Math.asinh(re * b - im * a));
  else give(Math.atan2(x, a * re - b * im), Math.asinh(a * im - b * re));
}

function atanh(x: f64, y: f64): void {
  log1p(-x, -y);
  const a = re;
  const b = im;
  log1p(x, y);
  give(0.5 * (re - a), 0.5 * (im - b));
}

function compute(op: Opcode, x: f64, y: f64, c: f64, d: f64): void {
  // prettier-ignore
  switch (op) {
    case Opcode.Add: return give(x + c, y + d);
    case Opcode.Sub: return give(x - c, y - d);
    case Opcode.Neg: return give(-x, -y);
    case Opcode.Mul: return multiply(x, y, c, d);
    case Opcode.Div: return divide(x, y, c, d);
    case Opcode.DivNoNan: return c == 0 && d == 0 ? give(0, 0) : divide(x, y, c, d);
    case Opcode.Pow: return power(x, y, c, d);
    case Opcode.Exp: return exp(x, y);
    case Opcode.Expm1: return give(Math.expm1(x) * Math.cos(y) - 2 * Math.sin(0.5 * y) ** 2, timesSine(Math.exp(x), y));
    case Opcode.Log: return give(Math.log(magnitude(x, y)), Math.atan2(y, x));
    case Opcode.Log1p: return log1p(x, y);
    case Opcode.Sqrt: return root(x, y);
    case Opcode.Rsqrt: root(x, y); return divide(1, 0, re, im);
    case Opcode.Sin: return give(timesSine(Math.cosh(y), x), Math.sinh(y) * Math.cos(x));
    case Opcode.Cos: return give(Math.cosh(y) * Math.cos(x), timesSine(Math.sinh(y), -x));
    case Opcode.Sinh: return give(Math.sinh(x) * Math.cos(y), timesSine(Math.cosh(x), y));
    case Opcode.Cosh: return give(Math.cosh(x) * Math.cos(y), timesSine(Math.sinh(x), y));
    case Opcode.Tanh: return tanh(x, y);
    case Opcode.Sigmoid: return sigmoid(x, y);
    case Opcode.Asin: return arc(x, y, false);
    case Opcode.Acos: return arc(x, y, true);
    case Opcode.Asinh: arc(y, x, false); return give(im, re);
    case Opcode.Acosh: arc(x, y, true); return give(abs(im), copysign(re, y));
    case Opcode.Atanh: return atanh(x, y);
    default: unreachable();
  }
}

/** The bits of the result, which may also be a float32 or a bool. */
export function complexResult(op: Opcode, a: i64, b: i64): i64 {
  const x = realOf(a);
  const y = imagOf(a);
  // prettier-ignore
  switch (op) {
    case Opcode.Abs: return reinterpret<u32>(<f32>magnitude(x, y));
    case Opcode.Imag: return a >>> 32;
    case Opcode.Equal: return <i64>(x == realOf(b) && y == imagOf(b));
    case Opcode.IsInf: return <i64>(magnitude(x, y) == Infinity);
    case Opcode.IsNaN: return <i64>(x != x || y != y);
  }
  compute(op, x, y, realOf(b), imagOf(b));
  return complexOf(<f32>re, <f32>im);
}
