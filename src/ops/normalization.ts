import { op } from '../core/op.js';
import {
  asFloat,
  checkRank,
  checkReal,
  promoted,
  roundedOnce,
  widened,
  type TensorLike,
} from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integerOf, optionsOf } from '../protocol/arguments.js';
import { sizeOf } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';
import { add, div, mul, square, sub } from './arithmetic.js';
import { conv2d } from './convolution.js';
import { ones } from './creation.js';
import { pow, rsqrt } from './math.js';
import { mean } from './reductions.js';
import { broadcastTo, reshape } from './shapes.js';

// Each row's mean and inverse deviation are outputs with gradients of their own, so higher orders are right.
const Normalize = primitive('Normalize', {
  composite([x, gain, offset], { epsilon, centered }) {
    const distances = centered ? sub(x, mean(x, -1, true)) : x;
    const scaled = mul(mul(distances, rsqrt(add(mean(square(distances), -1, true), epsilon))), gain);
    return offset ? add(scaled, offset) : scaled;
  },
  saves: 'both',
  gradient(dy, [x, gain], { outputs: [, center, inverse], dys: [, dCenter, dInverse], attrs: { centered } }) {
    const standard = mul(centered ? sub(x, center) : x, inverse);
    const ofInput = (): Tensor => {
      const length = x.shape.at(-1)!;
      const dStandard = mul(dy, gain);
      let stretch = mean(mul(dStandard, standard), -1, true);
      if (dInverse) stretch = add(stretch, div(mul(dInverse, inverse), length));
      const level = centered ? sub(dStandard, mean(dStandard, -1, true)) : dStandard;
      const dx = mul(sub(level, mul(standard, stretch)), inverse);
      return dCenter ? add(dx, div(dCenter, length)) : dx;
    };
    return [ofInput, () => mul(dy, standard), dy];
  },
});

export interface NormalizationOptions {
  /** Added to the variance. The default is 1e-5, and 1e-6 for `rmsNorm`. */
  readonly epsilon?: number;
}

function normalize(x: TensorLike, weights: TensorLike[], epsilon: number, centered: boolean): Tensor {
  const [rows, ...others] = promoted([x, ...weights], 'float32');
  const { shape } = checkRank('x', checkReal(rows), 1, Infinity);
  const perColumn = others.map((each) => broadcastTo(widened(each), shape.slice(-1)));
  return Normalize([rows, ...perColumn], { epsilon: finiteOf('epsilon', epsilon), centered });
}

/** Gives each row along the last axis mean 0 and variance 1, then scales and shifts it, in one kernel. */
export const layerNorm = op(
  'layerNorm',
  (x: TensorLike, scale: TensorLike = 1, offset?: TensorLike, options?: NormalizationOptions): Tensor =>
    normalize(
      x,
      offset === undefined ? [scale] : [scale, offset],
      optionsOf(options, ['epsilon']).epsilon ?? 1e-5,
      true,
    ),
);

/** Gives each row along the last axis a mean square of 1, then scales it, in one kernel. */
export const rmsNorm = op(
  'rmsNorm',
  (x: TensorLike, scale: TensorLike = 1, options?: NormalizationOptions): Tensor =>
    normalize(x, [scale], optionsOf(options, ['epsilon']).epsilon ?? 1e-6, false),
);

/** Gives each group of channels of each example mean 0 and variance 1, then scales and shifts each channel. `x` is [batch, ..., channels]. */
export const groupNorm = op(
  'groupNorm',
  (
    x: TensorLike,
    groups: number,
    scale: TensorLike = 1,
    offset: TensorLike = 0,
    options?: NormalizationOptions,
  ): Tensor =>
    roundedOnce([x, scale, offset], (value, gain, shift) => {
      const { shape } = checkRank('x', value, 2, Infinity);
      const channels = shape.at(-1)!;
      if (channels % integerOf('groups', groups, 1) !== 0)
        throw invalid(`${channels} channels cannot be split into ${groups} groups`);
      const grouped = reshape(value, [
        shape[0],
        sizeOf(shape.slice(1, -1)),
        groups,
        channels / groups,
      ]).transpose([0, 2, 1, 3]);
      const rows = layerNorm(
        reshape(grouped, [shape[0], groups, sizeOf(grouped.shape.slice(2))]),
        1,
        undefined,
        options,
      );
      const standard = reshape(reshape(rows, grouped.shape).transpose([0, 2, 1, 3]), shape);
      return add(mul(standard, broadcastTo(gain, [channels])), broadcastTo(shift, [channels]));
    }),
);

/** `(x - mean) / sqrt(variance + varianceEpsilon) * scale + offset`, with given statistics. */
export const batchNorm = op(
  'batchNorm',
  (
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset?: TensorLike,
    scale?: TensorLike,
    varianceEpsilon: number = 0.001,
  ): Tensor =>
    roundedOnce([x, mean, variance, offset ?? 0, scale ?? 1], (value, center, spread, shift, gain) => {
      const inverse = rsqrt(add(spread, finiteOf('varianceEpsilon', varianceEpsilon)));
      const scaled = mul(sub(value, center), scale === undefined ? inverse : mul(inverse, gain));
      return offset === undefined ? scaled : add(scaled, shift);
    }),
);

/** Divides each value by `(bias + alpha * s) ** beta`, where `s` sums the squares of the channels around it. */
export const localResponseNormalization = op(
  'localResponseNormalization',
  (x: TensorLike, depthRadius: number = 5, bias: number = 1, alpha: number = 1, beta: number = 0.5): Tensor =>
    roundedOnce([checkRank('x', asFloat(x), 3, 4)], (images) => {
      const [radius, channels] = [integerOf('depthRadius', depthRadius, 0), images.shape.at(-1)!];
      const lines = reshape(square(images), [1, sizeOf(images.shape.slice(0, -1)), channels, 1]);
      const sums = reshape(conv2d(lines, ones([1, 2 * radius + 1, 1, 1]), 1, 'same'), images.shape);
      return mul(images, pow(add(mul(sums, alpha), bias), -finiteOf('beta', beta)));
    }),
);
