// TensorFlow's elementwise ops, reductions and products.

import { asTensor, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { words } from '../../../graph/ops/signatures.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import * as ops from '../../../ops/chainable.js';
import { einsum } from '../../../ops/einsum.js';
import { addN } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import { axisOf } from '../../../protocol/arguments.js';
import { isInteger, isSigned } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { always, likeInput, notSupported } from '../../foreign-op.js';
import { failingUnless } from '../../ops/checks.js';
import { truncateDiv } from '../../ops/division.js';
import { indicesOf, numberOf, numbersOf } from '../../shapes/known.js';
import { byAttribute, define, direct, inFloat32, type Direct, type TfOp, type TfOps } from './definition.js';

/** Defines each op through Gradwire's of the same name in camel case: `DivNoNan` through `divNoNan`. */
const sameNamed = (names: string, make: (op: never) => TfOp): TfOps =>
  Object.fromEntries(
    words(names).map((name) => [
      name,
      make((ops as Record<string, unknown>)[name[0].toLowerCase() + name.slice(1)] as never),
    ]),
  );

const bool = always('bool');

type Reduce = (x: Tensor, axes: number[], keepDims: boolean) => Tensor;

const reduction = (reduce: Reduce): TfOp =>
  define(2, ([x, axes], { keep_dims = false }) => {
    const named = new Set(numbersOf('the axes', axes).map((axis) => axisOf(axis, x.rank)));
    return reduce(x, [...named], keep_dims);
  });

const arg = (find: typeof ops.argMax): TfOp =>
  define(2, ([x, axis]) => find(x, numberOf('the axis', axis)), byAttribute('output_type', 'int64'));

const running = (scan: typeof ops.cumsum): TfOp =>
  define(2, ([x, axis], { exclusive, reverse }) =>
    scan(x, numberOf('the axis', axis), Boolean(exclusive), Boolean(reverse)),
  );

/** As in TensorFlow, whole numbers are summed in 64 bits, and the quotient is truncated. */
const mean: Reduce = (x, axes, keepDims) => {
  if (!isInteger(x.dtype)) return ops.mean(x, axes, keepDims);
  const total = ops.sum(asTensor(x, isSigned(x.dtype) ? 'int64' : 'uint64'), axes, keepDims);
  const count = sizeOf(axes.map((axis) => x.shape[axis]));
  return truncateDiv(total, asTensor(Math.max(count, 1), total.dtype));
};

/** The root of a sum of whole numbers is truncated, and a float32 would lose digits of it. */
const euclideanNorm: Reduce = (x, axes, keepDims) =>
  isInteger(x.dtype)
    ? ops.sqrt(asTensor(ops.sum(ops.square(x), axes, keepDims), 'float64'))
    : ops.euclideanNorm(x, axes, keepDims);

const pow: Direct = (base, exponent) =>
  isInteger(exponent.dtype) && isSigned(exponent.dtype)
    ? failingUnless(
        ops.greaterEqual(exponent, 0),
        'a whole number has no negative power',
        ops.pow(base, exponent),
      )
    : ops.pow(base, exponent);

/** Gives 0 wherever `x` is 0, even if `y` is NaN. The inner `where` keeps that NaN out of the gradient. */
const unlessZero =
  (combine: Direct): Direct =>
  (x, y) => {
    const isZero = ops.equal(x, 0);
    return where(isZero, 0, combine(x, where(isZero, 1, y)));
  };

function bincount(given: Tensor, size: Tensor, weights: Tensor, isBinary: boolean): Tensor {
  const [x, bins] = [indicesOf(given), numberOf('the size', size)];
  const row = (values: Tensor, amounts: Tensor, count: number): Tensor =>
    ops.bincount(values, isBinary ? undefined : amounts, count);
  const byRows = (): Tensor => {
    const [rows] = x.shape;
    const shifted = ops.add(x, ops.expandDims(ops.mul(iota(rows), bins), 1));
    const places = where(ops.less(x, 0), x, where(ops.less(x, bins), shifted, rows * bins));
    return ops.reshape(row(places, weights, rows * bins), [rows, bins]);
  };
  const counts = x.rank === 2 ? byRows() : row(x, weights, bins);
  return isBinary ? ops.minimum(counts, 1) : counts;
}

/** A product may have a wider dtype than its factors, as that of two int8 matrices does. */
const batchMatMul = define(
  2,
  (inputs, { adj_x, adj_y, Tout }) => {
    const [a, b] = inputs.map((x, i) => {
      const factor = Tout === undefined ? x : asTensor(x, dtypeNamed(Tout));
      return [adj_x, adj_y][i] ? ops.conj(factor) : factor;
    });
    return ops.matMul(a, b, Boolean(adj_x), Boolean(adj_y));
  },
  ([dtype], { Tout }) => [Tout === undefined ? dtype : dtypeNamed(Tout)],
);

const top = (x: Tensor, k: number): Tensor[] => {
  const { values, indices } = ops.topk(x, k);
  return [values, indices];
};

/** The real part, the imaginary part, the magnitude or the angle of complex numbers. */
const part = (compute: Direct): TfOp => direct(1, compute, byAttribute('Tout', 'float'));

const search = (side: 'left' | 'right'): TfOp =>
  direct(2, (rows, values) => ops.searchSorted(rows, values, side), byAttribute('out_type', 'int32'));

export const mathOps: TfOps = {
  ...sameNamed(
    `Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Conj Elu Erf Erfc Exp Expm1 Floor Log Log1p Neg Reciprocal Relu Relu6
    Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Sqrt Square Tan Tanh Softmax LogSoftmax LogicalNot`,
    (op: Direct) => direct(1, op),
  ),
  ...sameNamed(
    'Add Sub Mul DivNoNan Maximum Minimum Atan2 SquaredDifference Prelu LogicalAnd LogicalOr',
    (op: Direct) => direct(2, op),
  ),
  ...sameNamed('Equal NotEqual Less LessEqual Greater GreaterEqual', (op: Direct) => direct(2, op, bool)),
  ...sameNamed('Sum Prod Max Min All Any', reduction),
  ...sameNamed('ArgMax ArgMin', arg),
  ...sameNamed('Cumsum Cumprod', running),

  Mean: reduction(mean),
  EuclideanNorm: reduction(euclideanNorm),
  IsNan: direct(1, ops.isNaN, bool),
  IsInf: direct(1, ops.isInf, bool),
  IsFinite: direct(1, ops.isFinite, bool),
  Inv: direct(1, ops.reciprocal),
  Rint: direct(1, ops.round),
  Softsign: inFloat32(direct(1, (x) => ops.div(x, ops.add(ops.abs(x), 1)))),
  LeakyRelu: define(1, ([x], { alpha = 0.2 }) => ops.leakyRelu(x, alpha)),
  L2Loss: inFloat32(direct(1, (x) => ops.div(ops.sum(ops.square(x)), 2))),
  _UnaryOpsComposition: define(1, ([x], { op_names }) =>
    (op_names as string[]).reduce((value, name) => {
      if (!Object.hasOwn(mathOps, name) || mathOps[name].takes !== 1) throw notSupported(`a fused ${name}`);
      return mathOps[name].run([value], {}, []) as Tensor;
    }, x),
  ),

  Complex: direct(2, ops.complex, byAttribute('Tout', 'complex64')),
  Real: part(ops.real),
  Imag: part(ops.imag),
  ComplexAbs: part(ops.abs),
  Angle: part(ops.angle),

  AddV2: direct(2, ops.add),
  AddN: define([1, Infinity], (inputs) => addN(inputs)),
  Pow: direct(2, pow),
  MulNoNan: direct(2, (x, y) => unlessZero(ops.mul)(y, x)),
  Xdivy: direct(2, unlessZero(ops.div)),
  Xlogy: direct(
    2,
    unlessZero((x, y) => ops.mul(x, ops.log(y))),
  ),
  Xlog1py: direct(
    2,
    unlessZero((x, y) => ops.mul(x, ops.log1p(y))),
  ),
  ClipByValue: direct(3, ops.clipByValue),
  SelectV2: direct(3, where, likeInput(1)),
  // A vector of conditions picks whole rows.
  Select: direct(
    3,
    (condition, a, b) => {
      const ones = new Array<number>(Math.max(a.rank - condition.rank, 0)).fill(1);
      return where(ops.reshape(condition, [...condition.shape, ...ones]), a, b);
    },
    likeInput(1),
  ),

  BatchMatMul: batchMatMul,
  BatchMatMulV2: batchMatMul,
  BatchMatMulV3: batchMatMul,
  Einsum: define([1, 2], (inputs, { equation }) => einsum(equation as string, ...inputs)),

  TopKV2: define(
    2,
    ([x, k]) => top(x, numberOf('k', k)),
    ([dtype], { index_type = 'int32' }) => [dtype, dtypeNamed(index_type)],
  ),
  LowerBound: search('left'),
  UpperBound: search('right'),
  Bucketize: define(
    1,
    ([x], { boundaries }) => {
      const found = ops.searchSorted(asTensor(boundaries as number[], 'float32'), ops.flatten(x), 'right');
      return ops.reshape(found, x.shape);
    },
    always('int32'),
  ),
  Bincount: direct(
    3,
    (x, size, weights) => bincount(ops.flatten(x), size, ops.flatten(weights), false),
    likeInput(2),
  ),
  DenseBincount: define(
    3,
    ([x, size, weights], { binary_output }) => bincount(x, size, weights, Boolean(binary_output)),
    likeInput(2),
  ),
  UnsortedSegmentSum: direct(3, (x, ids, count) =>
    ops.unsortedSegmentSum(x, indicesOf(ids), numberOf('the number of segments', count)),
  ),
};
