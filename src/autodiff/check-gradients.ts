// Compares a function's gradients with central differences.

import { checking } from '../core/naming-errors.js';
import { asTensor, widened, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { outsideTraces } from '../core/tracing.js';
import { mul } from '../ops/arithmetic.js';
import { imag, real } from '../ops/complex.js';
import { tensor } from '../ops/creation.js';
import { identity } from '../ops/identity.js';
import { stack } from '../ops/joining.js';
import { checkFunction, finiteOf, listOf, optionsOf } from '../protocol/arguments.js';
import { isComplex, isInexact } from '../protocol/dtype.js';
import { valueAndGrads } from './grad.js';
import { tensorResult } from './tape.js';

export interface GradientCheckOptions {
  /** The largest relative error that passes. The default is 0.01. */
  readonly tolerance?: number;
}

/** The element whose gradient is furthest from its central difference. */
export interface GradientCheck {
  readonly ok: boolean;
  /** Which input it is in, or -1 if there was nothing to check. */
  readonly input: number;
  /** Its place in the input's `data()`. */
  readonly index: number;
  readonly analytic: number;
  readonly numeric: number;
  /** Their difference, relative to their size and to what the dtype can resolve. */
  readonly error: number;
}

/**
 * Steps are shares of `max(|x|, 1)`. The first suits the dtype, and the others are for an element near a pole or a kink.
 * The noise is a few roundings.
 */
const SINGLE = { steps: [2 ** -8, 2 ** -11, 2 ** -14], noise: 2 ** -22, round: Math.fround };
const DOUBLE = { steps: [2 ** -17, 2 ** -22, 2 ** -27], noise: 2 ** -51, round: Number };

/** A gradient that is this share of its input's largest is held to no more than an absolute error. */
const NEGLIGIBLE = 0.01;

const ELEMENTS_IN_FLIGHT = 64;

/** Unequal weights, since under a plain sum a wrong gradient of softmax, say, would be zero like the right one. */
const weightOf = (index: number): number => Math.fround(1 + 0.5 * Math.sin(2.4 * index));

/** A complex number counts as its two parts. */
const inParts = (y: Tensor): Tensor => (isComplex(y.dtype) ? stack([real(y), imag(y)], -1) : y);

const weighted = (y: Tensor): Tensor =>
  onDevice(y.placement, () =>
    mul(
      y,
      tensor(
        new Float32Array(y.size).map((_, i) => weightOf(i)),
        y.shape,
      ),
    ),
  );

function read(make: () => Tensor): Promise<ArrayLike<number> & Iterable<number>> {
  const result = tidy(() => identity(make()));
  const reading = result.data();
  result.dispose();
  return reading;
}

/**
 * Checks the gradient of `f(...inputs)` for every float element of the inputs, with two calls of `f` each.
 * A result that is not a scalar is checked as a weighted sum. It does not hold at a kink. Halves are too coarse
 * for differences, so they are checked as float32.
 */
export function checkGradients(
  f: (...xs: Tensor[]) => Tensor,
  inputs: readonly TensorLike[],
  options?: GradientCheckOptions | null,
): Promise<GradientCheck> {
  return outsideTraces('checkGradients', () => worstElement(f, inputs, options));
}

async function worstElement(
  ...[f, inputs, options]: Parameters<typeof checkGradients>
): Promise<GradientCheck> {
  const { xs, tolerance } = checking('checkGradients', () => {
    checkFunction(f);
    const tolerance = finiteOf('the tolerance', optionsOf(options, ['tolerance']).tolerance ?? 0.01);
    return {
      tolerance,
      xs: tidy(() => listOf('the inputs', inputs).map((x) => identity(widened(asTensor(x))))),
    };
  });
  let gradients: Tensor[] = [];
  try {
    const { value, grads } = valueAndGrads((...ys) =>
      weighted(inParts(tensorResult('checkGradients', f(...ys)))),
    )(xs);
    gradients = grads;
    value.dispose();
    let worst: GradientCheck = { ok: true, input: -1, index: -1, analytic: 0, numeric: 0, error: 0 };
    for (const [input, x] of xs.entries()) {
      if (!isInexact(x.dtype)) continue;
      const [values, slopes] = await Promise.all([x.data<'float32'>(), gradients[input].data<'float32'>()]);
      const floor = NEGLIGIBLE * slopes.reduce((most, slope) => Math.max(most, Math.abs(slope) || 0), 0);
      const precision = x.dtype === 'float64' && value.dtype === 'float64' ? DOUBLE : SINGLE;
      const evaluate: Evaluate = (index, value) =>
        read(() =>
          f(
            ...xs.with(
              input,
              onDevice(x.placement, () => tensor(values.with(index, value), x.shape, x.dtype)),
            ),
          ),
        );
      for (let start = 0; start < values.length; start += ELEMENTS_IN_FLIGHT) {
        const checks = Array.from(values.subarray(start, start + ELEMENTS_IN_FLIGHT), (value, i) =>
          checkElement(evaluate, precision, {
            input,
            index: start + i,
            value,
            analytic: slopes[start + i],
            floor,
            tolerance,
          }),
        );
        for (const check of await Promise.all(checks))
          if (worst.input < 0 || check.error > worst.error) worst = check;
      }
    }
    return worst;
  } finally {
    dispose([xs, gradients]);
  }
}

/** The result of the function with one element replaced. */
type Evaluate = (index: number, value: number) => ReturnType<typeof read>;

type Element = Record<'input' | 'index' | 'value' | 'analytic' | 'floor' | 'tolerance', number>;

async function checkElement(
  evaluate: Evaluate,
  { steps, noise: rounding, round }: typeof SINGLE,
  { input, index, value, analytic, floor, tolerance }: Element,
): Promise<GradientCheck> {
  let best: GradientCheck | undefined;
  const scale = Math.max(Math.abs(value), 1);
  for (const step of steps) {
    const [high, low] = [round(value + step * scale), round(value - step * scale)];
    const [above, below] = await Promise.all([evaluate(index, high), evaluate(index, low)]);
    let [change, magnitude] = [0, 0];
    for (let i = 0; i < above.length; i++) {
      if (above[i] === below[i] && above.length > 1) continue;
      change += weightOf(i) * (above[i] - below[i]);
      magnitude += Math.abs(above[i]);
    }
    const numeric = change / (high - low);
    // A smaller step is noisier, but is allowed no more noise, or any gradient would pass with one.
    const noise = (rounding * Math.max(magnitude, Math.abs(analytic) * scale)) / (steps[0] * scale);
    const size = Math.max(Math.abs(analytic), Math.abs(numeric), floor) + noise / tolerance;
    const ratio = analytic === numeric ? 0 : Math.abs(analytic - numeric) / size;
    const error = Number.isNaN(ratio) ? Infinity : ratio;
    if (!best || error < best.error)
      best = { ok: error <= tolerance, input, index, analytic, numeric, error };
    if (best.ok) break;
  }
  return best!;
}
