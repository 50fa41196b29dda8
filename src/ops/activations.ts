import { unary } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asFloat, asNumeric, asTensor, promoted, roundedOnce, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, numberOf, optionsOf } from '../protocol/arguments.js';
import { add, clipByValue, mul, neg, square } from './arithmetic.js';
import { greater, greaterEqual, isNaN, less } from './logic.js';
import { erf, expm1 } from './math.js';
import { sigmoid, tanh } from './saturation.js';
import { where } from './selection.js';

/** `max(x, 0)`. Its gradient at 0 is 0. */
export const relu = unary('Relu', { least: 'int32', saves: 'outputs' }, (dy, _, y) => reluGrad(dy, y));

/** The gradient of `relu`: `dy` where `features` is above 0, and 0 elsewhere. */
export const reluGrad = op('reluGrad', (dy: TensorLike, features: TensorLike): Tensor =>
  where(greater(features, 0), dy, 0),
);

/** `min(max(x, 0), 6)`. */
export const relu6 = op('relu6', (x: TensorLike): Tensor => {
  const value = asNumeric(x);
  return where(greaterEqual(value, 6), 6, relu(value));
});

/** `x` above 0, and `alpha * x` elsewhere, where `alpha` may be learned. */
export const prelu = op('prelu', (x: TensorLike, alpha: TensorLike): Tensor => {
  const [value, slope] = promoted([x, alpha], 'float32');
  return where(greater(value, 0), value, mul(value, slope));
});

/** `x` above 0, and `alpha * x` elsewhere. */
export const leakyRelu = op('leakyRelu', (x: TensorLike, alpha: number = 0.2): Tensor =>
  prelu(x, finiteOf('alpha', alpha)),
);

function exponentialLinear(x: Tensor, alpha: number): Tensor {
  const isNegative = less(x, 0);
  // The branch that is not taken must stay finite, or its zero gradient would turn into NaN.
  return where(isNegative, mul(expm1(where(isNegative, x, 0)), alpha), x);
}

/** `exp(x) - 1` below 0, and `x` elsewhere. */
export const elu = op('elu', (x: TensorLike): Tensor => exponentialLinear(asFloat(x), 1));

/** The scaled `elu` of self-normalising networks. */
export const selu = op('selu', (x: TensorLike): Tensor =>
  roundedOnce([x], (value) => mul(exponentialLinear(value, 1.6732632423543772), 1.0507009873554805)),
);

/** `log(1 + exp(x))`, without overflow. */
export const softplus = unary('Softplus', {}, (dy, x) => mul(dy, sigmoid(x)));

/** `log(sigmoid(x))`, without underflow. */
export const logSigmoid = op('logSigmoid', (x: TensorLike): Tensor => neg(softplus(neg(asFloat(x)))));

/** `x * sigmoid(x)`, also called swish. */
export const silu = op('silu', (x: TensorLike): Tensor =>
  roundedOnce([x], (value) => mul(value, sigmoid(value))),
);

export interface GeluOptions {
  /** Uses the tanh form, as GPT-2 does. */
  readonly approximate?: boolean;
}

/** The Gaussian error linear unit. */
export const gelu = op('gelu', (x: TensorLike, options?: GeluOptions): Tensor =>
  roundedOnce([x], (value) => {
    const gate = optionsOf(options, ['approximate']).approximate
      ? tanhGate(value)
      : erf(mul(value, Math.SQRT1_2));
    return mul(mul(value, 0.5), add(gate, 1));
  }),
);

function tanhGate(x: Tensor): Tensor {
  // The gate is flat past here, and a square that overflowed would make its gradient NaN.
  const held = clipByValue(x, -10, 10);
  const scale = Math.sqrt(2 / Math.PI);
  return tanh(mul(held, add(mul(square(held), 0.044715 * scale), scale)));
}

/** 1 above 0, and `alpha` elsewhere. NaN stays NaN. */
export const step = op('step', (x: TensorLike, alpha: number = 0): Tensor => {
  const value = asFloat(x);
  return where(
    isNaN(value),
    NaN,
    where(greater(value, 0), 1, asTensor(numberOf('alpha', alpha), value.dtype)),
  );
});
