// Elementwise functions: powers, logarithms, trigonometry and rounding.

import { binary, unary } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asFloat, asNumeric, asTensor, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Contribution } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { isInteger } from '../protocol/dtype.js';
import { add, div, mul, neg, square, sub } from './arithmetic.js';
import { equal, greater, logicalAnd } from './logic.js';
import { where } from './selection.js';

const oneLessSquare = (x: Tensor): Tensor => mul(sub(1, x), add(1, x));

/** The absolute value. Its gradient at 0 is 0. */
export const abs = unary('Abs', { least: 'int32' }, (dy, x) => mul(dy, sign(x)));

/** -1, 0 or 1. */
export const sign = unary('Sign', { least: 'int32' });

/** `a` to the power of `b`. */
export const pow = binary('Pow', { least: 'int32', saves: 'both' }, (dy, [a, b], { y }): Contribution[] => [
  // The slope of a constant is 0 at every base, but 0 * 0 ** -1 is NaN.
  () => mul(dy, mul(b, pow(where(logicalAnd(equal(a, 0), equal(b, 0)), 1, a), sub(b, 1)))),
  () => mul(dy, mul(y, log(where(greater(a, 0), a, 1)))),
]);

/** The gradient of `sqrt`, from its result `y`: `dy / (2 * y)`. */
export const sqrtGrad = op('sqrtGrad', (y: TensorLike, dy: TensorLike): Tensor =>
  div(mul(asFloat(dy), 0.5), y),
);

/** The square root. */
export const sqrt = unary('Sqrt', { saves: 'outputs' }, (dy, _, y) => sqrtGrad(y, dy));

/** `1 / sqrt(x)`. */
export const rsqrt = unary('Rsqrt', { saves: 'outputs' }, (dy, _, y) =>
  mul(mul(mul(dy, -0.5), y), square(y)),
);

/** `e ** x`. */
export const exp = unary('Exp', { saves: 'outputs' }, (dy, _, y) => mul(dy, y));

/** `exp(x) - 1`, accurate near 0. */
export const expm1 = unary('Expm1', {}, (dy, x) => mul(dy, exp(x)));

/** The natural logarithm. */
export const log = unary('Log', {}, (dy, x) => div(dy, x));

/** `log(1 + x)`, accurate near 0. */
export const log1p = unary('Log1p', {}, (dy, x) => div(dy, add(x, 1)));

/** The sine, accurate for any `x`. */
export const sin = unary('Sin', {}, (dy, x): Tensor => mul(dy, cos(x)));

/** The cosine, accurate for any `x`. */
export const cos = unary('Cos', {}, (dy, x): Tensor => mul(dy, neg(sin(x))));

/** The tangent. */
export const tan = op('tan', (x: TensorLike): Tensor => {
  const angle = asTensor(x);
  return div(sin(angle), cos(angle));
});

/** The inverse sine. */
export const asin = unary('Asin', {}, (dy, x) => mul(dy, rsqrt(oneLessSquare(x))));

/** The inverse cosine. */
export const acos = unary('Acos', {}, (dy, x) => mul(neg(dy), rsqrt(oneLessSquare(x))));

/** The inverse tangent. */
export const atan = op('atan', (x: TensorLike): Tensor => atan2(x, 1));

/** The angle of the point at height `a` and width `b`, from -π to π. */
export const atan2 = binary('Atan2', { saves: 'inputs' }, (dy, [a, b]) => {
  const scaled = div(dy, add(square(a), square(b)));
  return [() => mul(scaled, b), () => mul(scaled, neg(a))];
});

/** The hyperbolic sine. */
export const sinh = unary('Sinh', {}, (dy, x): Tensor => mul(dy, cosh(x)));

/** The hyperbolic cosine. */
export const cosh = unary('Cosh', {}, (dy, x): Tensor => mul(dy, sinh(x)));

/** The inverse hyperbolic sine. */
export const asinh = unary('Asinh', { saves: 'outputs' }, (dy, _, y) => div(dy, cosh(y)));

/** The inverse hyperbolic cosine. */
export const acosh = unary('Acosh', { saves: 'outputs' }, (dy, _, y) => div(dy, sinh(y)));

/** The inverse hyperbolic tangent. */
export const atanh = unary('Atanh', {}, (dy, x) => div(dy, oneLessSquare(x)));

/** The error function. */
export const erf = unary('Erf', {}, (dy, x) => mul(dy, mul(exp(neg(square(x))), 2 / Math.sqrt(Math.PI))));

function rounding(name: 'Floor' | 'Ceil' | 'Round'): (x: TensorLike) => Tensor {
  const run = primitive(name, null);
  return op(name.toLowerCase(), (x: TensorLike) => {
    const value = asNumeric(x);
    return isInteger(value.dtype) ? value : run([value]);
  });
}

/** Rounds down. */
export const floor = rounding('Floor');

/** Rounds up. */
export const ceil = rounding('Ceil');

/** Rounds to the nearest whole number, and a half to the even one. */
export const round = rounding('Round');

/** The complex conjugate, which for a real tensor is the same values. */
export const conj = op('conj', (x: TensorLike): Tensor => asTensor(x));
