// ONNX's elementwise ops and products.

import { asTensor, checkRank } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { det } from '../../../linalg/determinants.js';
import * as ops from '../../../ops/chainable.js';
import { einsum } from '../../../ops/einsum.js';
import { where } from '../../../ops/selection.js';
import { oneOf } from '../../../protocol/arguments.js';
import { DTYPES, isBool, isFloat, isInteger, type DType } from '../../../protocol/dtype.js';
import { invalid } from '../../../protocol/status.js';
import { always, likeInput } from '../../foreign-op.js';
import { cast } from '../../ops/casts.js';
import { mod, truncateDiv, truncateMod } from '../../ops/division.js';
import { knownValues } from '../../shapes/known.js';
import { dtypeNumbered } from '../data-types.js';
import {
  byAttribute,
  define,
  direct,
  inFloat32,
  NO_NUMBER,
  type OnnxOp,
  type OnnxOps,
} from './definition.js';
import { shadowOf } from './shadows.js';

const UNARY =
  'Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Floor Log Neg Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Sqrt Tan Tanh';
const BINARY = 'Add Sub Mul BitwiseAnd BitwiseOr BitwiseXor';

/** The ops that Gradwire has under the same name, but for its first letter. */
const sameNames = (names: string, takes: number): OnnxOps =>
  Object.fromEntries(
    names
      .split(' ')
      .map((name) => [name, direct(takes, ops[(name[0].toLowerCase() + name.slice(1)) as 'add'])]),
  );

const predicate = (takes: number, compute: (...inputs: Tensor[]) => Tensor): OnnxOp =>
  direct(takes, compute, { gives: always('bool') });

const variadic = (combine: (a: Tensor, b: Tensor) => Tensor): OnnxOp =>
  inFloat32(direct([1, Infinity], (...inputs) => inputs.reduce((a, b) => combine(a, b))));

function power(base: Tensor, exponent: Tensor): Tensor {
  const [known] = (exponent.size === 1 && exponent.rank <= base.rank && knownValues(exponent)) || [];
  if (known === 2) return base.square();
  if (known === 3) return base.square().mul(base);
  // A float32 power of a whole number could fall just below the whole number that it should be.
  const dtype = isInteger(base.dtype) && isFloat(exponent.dtype) ? 'float64' : base.dtype;
  return asTensor(base, dtype).pow(asTensor(exponent, dtype));
}

/** As in NumPy, a vector counts as a row on the left and as a column on the right. */
export function product(a: Tensor, b: Tensor, transposeA = false, transposeB = false): Tensor {
  if (a.rank === 1) return product(a.expandDims(), b, false, transposeB).squeeze(b.rank === 1 ? -1 : -2);
  return b.rank === 1
    ? a.matMul(b.expandDims(1), transposeA).squeeze(-1)
    : a.matMul(b, transposeA, transposeB);
}

export const GEMM = { alpha: 1, beta: 1, transA: 0, transB: 0 };

export function gemm([a, b, c]: readonly Tensor[], { alpha, beta, transA, transB }: typeof GEMM): Tensor {
  const scaled = (x: Tensor, factor: number): Tensor => (factor === 1 ? x : x.mul(factor));
  const y = scaled(checkRank('A', a, 2).matMul(checkRank('B', b, 2), transA > 0, transB > 0), alpha);
  return c && beta !== 0 ? y.add(scaled(c, beta)) : y;
}

export const hardSigmoid = (x: Tensor, alpha: number, beta: number): Tensor =>
  x.mul(alpha).add(beta).clipByValue(0, 1);

export const elu = (x: Tensor, alpha: number): Tensor =>
  x.where(x.greater(0), x.minimum(0).expm1().mul(alpha));

const activation = <Own extends object>(defaults: Own, compute: (x: Tensor, attrs: Own) => Tensor): OnnxOp =>
  inFloat32(define(1, defaults, ([x], attrs) => compute(x, attrs)));

const convert = (x: Tensor, to: DType): Tensor => cast((isFloat(to) && shadowOf(x)) || x, to);

/** These matter only to float8, which is refused. */
const FLOAT8 = { saturate: 1, round_mode: 'up' };

export const mathOps: OnnxOps = {
  ...sameNames(UNARY, 1),
  ...sameNames(BINARY, 2),
  Div: direct(2, (a, b) => (isInteger(a.dtype) ? truncateDiv(a, b) : a.div(b))),
  Mod: inFloat32(define(2, { fmod: 0 }, ([a, b], { fmod }) => (fmod ? truncateMod : mod)(a, b))),
  Pow: inFloat32(direct(2, power)),
  BitShift: define(2, { direction: '' }, ([a, b], { direction }) =>
    oneOf('direction', direction, ['LEFT', 'RIGHT']) === 'LEFT' ? a.leftShift(b) : a.rightShift(b),
  ),
  Max: variadic(ops.maximum),
  Min: variadic(ops.minimum),
  Sum: variadic(ops.add),
  Mean: inFloat32(direct([1, Infinity], (...inputs) => inputs.reduce((a, b) => a.add(b)).div(inputs.length))),
  Clip: define([1, 3], { min: NO_NUMBER, max: NO_NUMBER }, ([x, low, high], attrs) => {
    const [min, max] = [low ?? attrs.min, high ?? attrs.max];
    const raised = min === undefined ? x : x.maximum(min);
    return max === undefined ? raised : raised.minimum(max);
  }),
  Where: direct(3, where, { gives: likeInput(1) }),

  Equal: predicate(2, ops.equal),
  Less: predicate(2, ops.less),
  LessOrEqual: predicate(2, ops.lessEqual),
  Greater: predicate(2, ops.greater),
  GreaterOrEqual: predicate(2, ops.greaterEqual),
  And: predicate(2, ops.logicalAnd),
  Or: predicate(2, ops.logicalOr),
  Xor: predicate(2, ops.logicalXor),
  Not: predicate(1, ops.logicalNot),
  IsNaN: predicate(1, ops.isNaN),
  IsInf: define(
    1,
    { detect_negative: 1, detect_positive: 1 },
    ([x], attrs) =>
      x.isInf().logicalAnd(where(x.less(0), attrs.detect_negative > 0, attrs.detect_positive > 0)),
    { gives: always('bool') },
  ),

  Cast: define(1, { to: 0, ...FLOAT8 }, ([x], { to }) => convert(x, dtypeNumbered(to)), {
    gives: byAttribute('to'),
  }),
  CastLike: define(2, FLOAT8, ([x, { dtype }]) => convert(x, dtype), { gives: likeInput(1) }),
  BitCast: define(
    1,
    { to: 0 },
    ([x], { to }) => {
      const [source, dtype] = [isBool(x.dtype) ? asTensor(x, 'uint8') : x, dtypeNumbered(to)];
      if (DTYPES[dtype].bytes !== DTYPES[x.dtype].bytes)
        throw invalid(`${x.dtype} and ${dtype} differ in width`);
      return source.bitcast(isBool(dtype) ? 'uint8' : dtype);
    },
    { gives: byAttribute('to') },
  ),

  Celu: activation({ alpha: 1 }, (x, { alpha }) =>
    x.where(x.greater(0), x.minimum(0).div(alpha).expm1().mul(alpha)),
  ),
  Elu: activation({ alpha: 1 }, (x, { alpha }) => elu(x, alpha)),
  Gelu: activation({ approximate: 'none' }, (x, { approximate }) =>
    x.gelu({ approximate: oneOf('approximate', approximate, ['none', 'tanh']) === 'tanh' }),
  ),
  HardSigmoid: activation({ alpha: 0.2, beta: 0.5 }, (x, { alpha, beta }) => hardSigmoid(x, alpha, beta)),
  HardSwish: activation({}, (x) => x.mul(hardSigmoid(x, 1 / 6, 0.5))),
  LeakyRelu: activation({ alpha: 0.01 }, (x, { alpha }) => x.leakyRelu(alpha)),
  Mish: activation({}, (x) => x.mul(x.softplus().tanh())),
  Selu: activation({ alpha: 1.6732632423543772, gamma: 1.0507009873554805 }, (x, { alpha, gamma }) =>
    elu(x, alpha).mul(gamma),
  ),
  Shrink: activation({ bias: 0, lambd: 0.5 }, (x, { bias, lambd }) =>
    x.sub(bias).where(x.greater(lambd), x.add(bias).where(x.less(-lambd), 0)),
  ),
  Softsign: activation({}, (x) => x.div(x.abs().add(1))),
  Swish: activation({ alpha: 1 }, (x, { alpha }) => x.mul(x.mul(alpha).sigmoid())),
  ThresholdedRelu: activation({ alpha: 1 }, (x, { alpha }) => x.where(x.greater(alpha), 0)),
  PRelu: direct(2, (x, slope) => x.mul(slope).where(x.less(0), x)),

  // ONNX has no `transB`. The loader sets it in the place of a transposed weight.
  MatMul: define(2, { transB: 0 }, ([a, b], { transB }) => product(a, b, false, transB > 0)),
  Gemm: define([2, 3], GEMM, gemm),
  Einsum: define([1, Infinity], { equation: '' }, (inputs, { equation }) =>
    einsum(equation.replaceAll(' ', ''), ...inputs),
  ),
  Det: direct(1, det),
};
