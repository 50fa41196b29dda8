// Elementwise functions: powers, logarithms, trigonometry and rounding.

import { binary, unary, type UnaryOp } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asInexact, asNumeric, roundedOnce, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Contribution } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { isComplex, isInteger } from '../protocol/dtype.js';
import { add, div, divNoNan, mul, neg, square, sub } from './arithmetic.js';
import { complex, imag, real } from './complex.js';
import { equal, greater, logicalAnd, notEqual } from './logic.js';
import { tanh } from './saturation.js';
import { where } from './selection.js';

const oneLessSquare = (x: Tensor): Tensor => mul(sub(1, x), add(1, x));

/** `f(i z) / i`, which is the circular form of a hyperbolic function. */
function turned(f: UnaryOp, z: Tensor): Tensor {
  const y = f(complex(neg(imag(z)), real(z)));
  return complex(imag(y), neg(real(y)));
}

/** The absolute value, which is real. Its gradient at 0 is 0. */
export const abs = unary('Abs', { least: 'int32' }, (dy, x): Tensor => mul(dy, sign(x)));

const Sign = primitive('Sign', null);

/** -1, 0 or 1, or for a complex number, `x / abs(x)`. */
export const sign = op('sign', (x: TensorLike): Tensor => {
  const value = asNumeric(x);
  if (!isComplex(value.dtype)) return Sign([value]);
  const magnitude = abs(value);
  return complex(divNoNan(real(value), magnitude), divNoNan(imag(value), magnitude));
});

/** `a` to the power of `b`. */
export const pow = binary('Pow', { least: 'int32', saves: 'both' }, (dy, [a, b], { y }): Contribution[] => [
  // The slope of a constant is 0 at every base, but 0 * 0 ** -1 is NaN.
  () => mul(dy, mul(b, pow(where(logicalAnd(equal(a, 0), equal(b, 0)), 1, a), sub(b, 1)))),
  () => mul(dy, mul(y, log(where((isComplex(a.dtype) ? notEqual : greater)(a, 0), a, 1)))),
]);

/** The gradient of `sqrt`, from its result `y`: `dy / (2 * y)`. */
export const sqrtGrad = op('sqrtGrad', (y: TensorLike, dy: TensorLike): Tensor =>
  div(mul(asInexact(dy), 0.5), y),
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
export const tan = op('tan', (x: TensorLike): Tensor =>
  roundedOnce([x], (angle) => (isComplex(angle.dtype) ? turned(tanh, angle) : div(sin(angle), cos(angle)))),
);

/** The inverse sine. */
export const asin = unary('Asin', {}, (dy, x) => mul(dy, rsqrt(oneLessSquare(x))));

/** The inverse cosine. */
export const acos = unary('Acos', {}, (dy, x) => mul(neg(dy), rsqrt(oneLessSquare(x))));

/** The inverse tangent. */
export const atan = op('atan', (x: TensorLike): Tensor => {
  const value = asInexact(x);
  return isComplex(value.dtype) ? turned(atanh, value) : atan2(value, 1);
});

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

const slopeOfErf = (x: Tensor): Tensor => mul(exp(neg(square(x))), 2 / Math.sqrt(Math.PI));

/** The error function. */
export const erf = unary('Erf', {}, (dy, x) => mul(dy, slopeOfErf(x)));

/** `1 - erf(x)`, accurate where that is tiny. */
export const erfc = unary('Erfc', {}, (dy, x) => mul(neg(dy), slopeOfErf(x)));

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

/** The angle of a complex number from the positive real axis, from -π to π. */
export const angle = op('angle', (x: TensorLike): Tensor => {
  const value = asInexact(x);
  return atan2(imag(value), real(value));
});
