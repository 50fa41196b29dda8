// TensorFlow's elementwise ops, reductions and products.

import { asTensor, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { words } from '../../../graph/ops/signatures.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import * as ops from '../../../ops/chainable.js';
import { einsum } from '../../../ops/einsum.js';
import { uncheckedFloorDiv, uncheckedMod } from '../../../ops/floor-division.js';
import { addN } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import { axisOf } from '../../../protocol/arguments.js';
import { isFloat, isInteger } from '../../../protocol/dtype.js';
import { always, likeInput, notSupported, type OutputDTypes } from '../../foreign-op.js';
import { knownValues, numberOf, numbersOf } from '../../shapes/known.js';
import { byAttribute, define, type TfOp, type TfOps } from './definition.js';

type Direct = (...inputs: Tensor[]) => Tensor;

const direct = (takes: number, compute: Direct, gives?: OutputDTypes): TfOp =>
  define(takes, (inputs) => compute(...inputs), gives);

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
  define(2, ([x, axis]) => find(x, numberOf('the axis', axis)), always('int32'));

const running = (scan: typeof ops.cumsum): TfOp =>
  define(2, ([x, axis], { exclusive, reverse }) =>
    scan(x, numberOf('the axis', axis), Boolean(exclusive), Boolean(reverse)),
  );

const truncated = (x: Tensor): Tensor => where(ops.less(x, 0), ops.ceil(x), ops.floor(x));

/** A divisor from shape arithmetic is known on the page, so checking it for zeros needs no kernel. */
const dividing =
  (checked: Direct, unchecked: Direct): Direct =>
  (a, b) =>
    isInteger(b.dtype) && knownValues(b)?.includes(0) === false ? unchecked(a, b) : checked(a, b);

const floorDiv = dividing(ops.floorDiv, uncheckedFloorDiv);
const mod = dividing(ops.mod, uncheckedMod);

/** Rounds towards 0. */
const truncateDiv: Direct = (a, b) =>
  isFloat(a.dtype)
    ? truncated(ops.div(a, b))
    : ops.mul(floorDiv(ops.abs(a), ops.abs(b)), ops.mul(ops.sign(a), ops.sign(b)));

const truncateMod: Direct = (a, b) => ops.mul(mod(ops.abs(a), ops.abs(b)), ops.sign(a));

/** Gives 0 wherever `x` is 0, even if `y` is NaN. The inner `where` keeps that NaN out of the gradient. */
const unlessZero =
  (combine: Direct): Direct =>
  (x, y) => {
    const isZero = ops.equal(x, 0);
    return where(isZero, 0, combine(x, where(isZero, 1, y)));
  };

/** A cast to 8 or 16 bits wraps around, as it does in TensorFlow. */
function cast(x: Tensor, to: unknown): Tensor {
  const value = asTensor(x, dtypeNamed(to));
  const [, unsigned, bits] = /^(u?)int(8|16)$/.exec(String(to)) ?? [];
  if (!bits) return value;
  const lowest = unsigned ? 0 : -(2 ** (Number(bits) - 1));
  return ops.add(ops.mod(ops.sub(value, lowest), 2 ** Number(bits)), lowest);
}

/** Works on each of the 32 bits separately, since the devices have no bitwise ops. `keeps` gets the sum of two bits. */
const bitwise = (keeps: (sum: Tensor) => Tensor): TfOp =>
  direct(2, (a, b) => {
    const powers = asTensor(Int32Array.from({ length: 32 }, (_, bit) => 1 << bit));
    const bitsOf = (x: Tensor): Tensor => {
      const column = ops.expandDims(x, -1);
      return where(ops.less(powers, 0), ops.less(column, 0), ops.mod(uncheckedFloorDiv(column, powers), 2));
    };
    return ops.sum(ops.mul(keeps(ops.add(bitsOf(a), bitsOf(b))), powers), -1);
  });

function bincount(x: Tensor, size: Tensor, weights: Tensor, isBinary: boolean): Tensor {
  const bins = numberOf('the size', size);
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

const batchMatMul = define(2, ([a, b], { adj_x, adj_y }) => ops.matMul(a, b, Boolean(adj_x), Boolean(adj_y)));

const top = (x: Tensor, k: number): Tensor[] => {
  const { values, indices } = ops.topk(x, k);
  return [values, indices];
};

const search = (side: 'left' | 'right'): TfOp =>
  direct(2, (rows, values) => ops.searchSorted(rows, values, side), always('int32'));

export const mathOps: TfOps = {
  ...sameNamed(
    `Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Expm1 Floor Log Log1p Neg Reciprocal Relu Relu6
    Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Sqrt Square Tan Tanh Softmax LogSoftmax LogicalNot`,
    (op: Direct) => direct(1, op),
  ),
  ...sameNamed(
    'Add Sub Mul DivNoNan Pow Maximum Minimum Atan2 SquaredDifference Prelu LogicalAnd LogicalOr',
    (op: Direct) => direct(2, op),
  ),
  ...sameNamed('Equal NotEqual Less LessEqual Greater GreaterEqual', (op: Direct) => direct(2, op, bool)),
  ...sameNamed('Sum Prod Mean Max Min All Any EuclideanNorm', reduction),
  ...sameNamed('ArgMax ArgMin', arg),
  ...sameNamed('Cumsum Cumprod', running),

  IsNan: direct(1, ops.isNaN, bool),
  IsInf: direct(1, ops.isInf, bool),
  IsFinite: direct(1, ops.isFinite, bool),
  Inv: direct(1, ops.reciprocal),
  Rint: direct(1, ops.round),
  Erfc: direct(1, (x) => ops.sub(1, ops.erf(x))),
  Softsign: direct(1, (x) => ops.div(x, ops.add(ops.abs(x), 1))),
  LeakyRelu: define(1, ([x], { alpha = 0.2 }) => ops.leakyRelu(x, alpha)),
  L2Loss: direct(1, (x) => ops.div(ops.sum(ops.square(x)), 2)),
  _UnaryOpsComposition: define(1, ([x], { op_names }) =>
    (op_names as string[]).reduce((value, name) => {
      if (!Object.hasOwn(mathOps, name) || mathOps[name].takes !== 1) throw notSupported(`a fused ${name}`);
      return mathOps[name].run([value], {}) as Tensor;
    }, x),
  ),
  Cast: define(1, ([x], { DstT }) => cast(x, DstT), byAttribute('DstT')),

  AddV2: direct(2, ops.add),
  AddN: define([1, Infinity], (inputs) => addN(inputs)),
  RealDiv: direct(2, ops.div),
  Div: direct(2, (a, b) => (isFloat(a.dtype) ? ops.div(a, b) : truncateDiv(a, b))),
  TruncateDiv: direct(2, truncateDiv),
  FloorDiv: direct(2, floorDiv),
  FloorMod: direct(2, mod),
  Mod: direct(2, truncateMod),
  TruncateMod: direct(2, truncateMod),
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
  BitwiseAnd: bitwise((sum) => ops.equal(sum, 2)),
  BitwiseOr: bitwise((sum) => ops.greater(sum, 0)),
  BitwiseXor: bitwise((sum) => ops.equal(sum, 1)),
  LeftShift: define(2, ([x, places], { T }) => cast(ops.mul(x, ops.pow(2, places)), T ?? 'int32')),
  RightShift: direct(2, (x, places) => {
    // 2 ** 31 is no int32, so it goes in two steps.
    const first = ops.floorDiv(places, 2);
    return uncheckedFloorDiv(uncheckedFloorDiv(x, ops.pow(2, first)), ops.pow(2, ops.sub(places, first)));
  }),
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
    ([dtype]) => [dtype, 'int32'],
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
    ops.unsortedSegmentSum(x, ids, numberOf('the number of segments', count)),
  ),
  // All integers are int32 here, so the only cast that keeps the bits is between int32 and uint32.
  Bitcast: define(
    1,
    ([x]) => x,
    (dtypes, { T, type }) => {
      if (T === type || [T, type].every((name) => /^u?int32$/.test(String(name)))) return dtypes;
      throw notSupported(`a Bitcast from ${String(T)} to ${String(type)}`);
    },
  ),
};
