// Logarithms of other bases, and the logarithm of the gamma function with its derivative.

import { op } from '../core/op.js';
import { asFloat, roundedOnce, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { isComplex, isWide } from '../protocol/dtype.js';
import { pow } from './math.js';

const logarithm = (base: number): ((x: TensorLike) => Tensor) =>
  op(`log${base}`, (x: TensorLike) =>
    roundedOnce([x], (value) => {
      const quotient = value.log().div(Math.log(base));
      if (isComplex(value.dtype)) return quotient;
      // A whole power of the base gives a whole number, although the quotient may miss it.
      const whole = quotient.round();
      const isPower = pow(base, whole).equal(value).logicalAnd(whole.isFinite());
      return quotient.add(whole.sub(quotient).stopGradient().where(isPower, 0));
    }),
  );

/** The logarithm to base 2. */
export const log2 = logarithm(2);

/** The logarithm to base 10. */
export const log10 = logarithm(10);

/** Bernoulli's numbers B₂, B₄ and so on. */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6];

interface Reduced {
  /** The argument less 1, or where it `isReflected`, 1 less the argument, less 1. */
  readonly t: Tensor;
  readonly isReflected: Tensor;
  /** π times the argument's distance from a whole number. */
  readonly angle: Tensor;
  /** Stirling's series is exact enough past the last of these. */
  readonly steps: readonly number[];
  /** The sum of `weightOf(n) * B(n) / z ** (n - 2)` over the even n. */
  series(z: Tensor, weightOf: (n: number) => number): Tensor;
}

const gammaFunction = (
  name: string,
  compute: (x: Tensor, reduced: Reduced) => Tensor,
): ((x: TensorLike) => Tensor) =>
  op(name, (given: TensorLike) =>
    roundedOnce([asFloat(given)], (x) => {
      const [isReflected, numbers] = [x.less(0.5), BERNOULLI.slice(0, isWide(x.dtype) ? 7 : 4)];
      return compute(x, {
        t: x.neg().where(isReflected, x.sub(1)),
        isReflected,
        angle: x.sub(x.round()).where(isReflected, 0.5).mul(Math.PI),
        steps: Array.from({ length: isWide(x.dtype) ? 10 : 4 }, (_, i) => i + 1),
        series: (z, weightOf) =>
          numbers.reduceRight(
            (sum, number, i) =>
              sum
                .div(z)
                .div(z)
                .add(number * weightOf(2 * i + 2)),
            z.zerosLike(),
          ),
      });
    }),
  );

/** The logarithm of the magnitude of the gamma function. */
export const lgamma = gammaFunction('lgamma', (x, { t, isReflected, angle, steps, series }) => {
  // Each term is a change from its value at 1, so that no large terms cancel there.
  const start = steps.length + 1;
  const tailOf = (z: Tensor): Tensor => series(z, (n) => 1 / (n * (n - 1))).div(z);
  const stirling = t
    .add(start - 0.5)
    .mul(t.div(start).log1p())
    .add(t.mul(Math.log(start) - 1));
  const tail = tailOf(t.add(start)).sub(tailOf(t.zerosLike().add(start)));
  const direct = steps.reduce((sum, step) => sum.sub(t.div(step).log1p()), stirling.add(tail));
  const value = angle.sin().abs().div(Math.PI).log().add(direct).neg().where(isReflected, direct);
  return value.where(x.isInf().logicalNot(), Infinity);
});

/** The derivative of `lgamma`. It is NaN at a negative whole number. */
export const digamma = gammaFunction('digamma', (x, { t, isReflected, angle, steps, series }) => {
  const z = t.add(steps.length + 1);
  const stirling = z.log().sub(
    series(z, (n) => 1 / n)
      .div(z)
      .add(0.5)
      .div(z),
  );
  const direct = steps.reduce((sum, step) => sum.sub(t.add(step).reciprocal()), stirling);
  const value = direct.sub(angle.cos().div(angle.sin()).mul(Math.PI)).where(isReflected, direct);
  return value.where(angle.notEqual(0).logicalOr(x.equal(0)), NaN);
});
