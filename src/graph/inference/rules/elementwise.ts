// The ops whose result has the shape of their operands.

import { dtypeOf } from '../../../protocol/arguments.js';
import { bytesPerElement, type DType } from '../../../protocol/dtype.js';
import type { Shape } from '../../../protocol/shape.js';
import { broadcast, UNKNOWN } from '../../partial-shape.js';
import { equate, matchAll } from '../operand.js';
import { byPrimitive, type Rule, type Rules } from './rule.js';

const broadcasting: Rule = (operands) => [operands.map(({ known }) => known).reduce(broadcast)];

/** The others must broadcast to the last axis of `x`. */
const normalization: Rule = ([x, ...weights]) => {
  x.suggestLast(weights.map(({ known }) => known ?? []).reduce((a, b) => broadcast(a, b)!, []));
  return [x.shape(1)];
};

const dropout: Rule<{ noiseShape?: readonly (number | null)[] }> = ([x], { noiseShape }) => {
  if (Array.isArray(noiseShape)) x.suggestLast(noiseShape.map((size) => size ?? UNKNOWN) as Shape);
  return [x.shape()];
};

const biasAdd: Rule<{ dataFormat?: string }> = ([x, bias], { dataFormat }) => {
  x.shape(2);
  bias.ofRank(1);
  equate([x, dataFormat === 'NCHW' ? 1 : -1], [bias, 0]);
  return [x.shape()];
};

/** A narrower dtype adds a last axis, and a wider one takes the last axis away. */
const bitcast: Rule<{ dtype: DType }> = ([x], { dtype }) => {
  const parts = bytesPerElement(dtypeOf(dtype)) / bytesPerElement(x.dtype);
  if (parts === 1) return [x.known];
  if (parts > 1 && x.shape(1).at(-1) === UNKNOWN) x.match(x.shape().with(-1, parts));
  return byPrimitive('Bitcast', x, { dtype });
};

export const elementwiseRules: Rules = {
  [`reciprocal sqrt rsqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf elu selu
    erfc complex real imag angle bitwiseAnd bitwiseOr bitwiseXor bitwiseNot invert leftShift rightShift
    sigmoid softplus logSigmoid silu gelu leakyRelu prelu step relu relu6 neg abs sign square floor ceil round conj
    identity clone stopGradient zerosLike onesLike cast toFloat toInt toBool checkNumerics isNaN isInf isFinite
    add sub mul div divNoNan floorDiv mod pow maximum minimum atan2 squaredDifference clipByValue sqrtGrad reluGrad
    equal notEqual less lessEqual greater greaterEqual logicalNot logicalAnd logicalOr logicalXor where batchNorm`]:
    broadcasting,
  // These work along axes, so unlike those above they may not take a scalar.
  [`softmax logSoftmax cumsum cumprod sort argSort reverse roll localResponseNormalization linalg.bandPart
    image.flipLeftRight`]: ([x]) => [x.shape()],
  'layerNorm rmsNorm': normalization,
  dropout,
  biasAdd,
  bitcast,
  addN: (operands) => [matchAll(operands)],
  identityN: (operands) => operands.map(({ known }) => known),
};
