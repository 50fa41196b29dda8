// A function for each dtype that runs its edge values through every primitive that takes it, for the tests of saveModel.

import * as gw from 'gradwire';
import {
  bytesPerElement,
  DTYPE_NAMES,
  DTYPES,
  isBool,
  isComplex,
  isFloat,
  isInexact,
  isInteger,
  isReal,
} from '../../src/protocol/dtype.js';
import { noise, range } from '../support/values.js';

const SPECIAL = [
  NaN,
  Infinity,
  -Infinity,
  0,
  -0,
  1,
  -1,
  0.5,
  -2.5,
  3.5,
  0.1,
  5,
  1e-5,
  127.5,
  -129,
  300,
  65504,
];
const LIMITS = [2 ** 31, -(2 ** 31), 3e9, 2 ** 32, 2 ** 63, -(2 ** 63), 1e19, 2 ** 64, 1e300];
/** Just off the ties of both halves, by less than a float32 can hold. */
const NEAR_TIES = [
  1 + 2 ** -11 + 2 ** -40,
  -1 - 3 * 2 ** -8 + 2 ** -40,
  65520 - 2 ** -20,
  2 ** -25 + 2 ** -60,
];
const PARTS = [0, -0, 1, -1, 0.5, -2, 3, 1e-5, 1e25, -1e-25, 80];
/** Products of the later parts overflow, which leaves other parts NaN on each of Gradwire's own devices. */
const MODEST_PARTS = PARTS.indexOf(1e25);

export function edgesOf(dtype) {
  if (isBool(dtype)) return gw.tensor([false, true]);
  if (isFloat(dtype)) return gw.tensor([...SPECIAL, ...LIMITS, ...NEAR_TIES], undefined, dtype);
  if (isComplex(dtype)) return gw.complex(gw.tensor(PARTS).expandDims(1), PARTS).flatten();
  const [lowest, highest] = [BigInt(DTYPES[dtype].lowest), BigInt(DTYPES[dtype].highest)];
  const width = BigInt(8 * bytesPerElement(dtype));
  const small = [0n, 1n, -1n, 2n, -2n, 3n, 7n, -7n, 100n, width - 1n, width, width + 1n];
  const values = [lowest, lowest + 1n, highest, highest - 1n, highest / 2n + 1n, highest / 3n, ...small];
  return gw.tensor([...new Set(values.filter((value) => value >= lowest))], undefined, dtype);
}

/** Values that sums and products can take in any order: small ones, but for whole numbers, which wrap. */
function blockOf(dtype, edges) {
  const [real, imag] = [1, 2].map((seed) => noise([2, 4, 4, 2], seed).tensor.mul(8).round().div(4));
  if (isComplex(dtype)) return gw.complex(real, imag);
  return isFloat(dtype) ? real.cast(dtype) : edges.tile([32]).slice(0, 64).reshape(real.shape);
}

const each = (names, f) => Object.fromEntries(names.split(/\s+/).map((name) => [name, f(gw[name])]));
const pairs = (names, x, y = x) => each(names, (op) => op(x.expandDims(1), y));
const gradientsOf = (f, ...xs) => gw.grads((...ys) => f(...ys).real())(xs);

/** These results must have the same bits. */
function keptResults(x, block, index) {
  const { dtype } = x;
  const bitcasts = isBool(dtype) ? [] : DTYPE_NAMES.filter((to) => !isBool(to));
  const [first, second] = block.unstack();
  // The mask rules out NaN, whose bits not every runtime keeps.
  const bytes = (to) => (isInexact(to) ? block.bitcast('uint8').bitwiseAnd(0x3b) : block.bitcast('uint8'));
  return {
    casts: Object.fromEntries(DTYPE_NAMES.map((to) => [to, x.cast(to)])),
    bitcasts: bitcasts.map((to) =>
      bytes(to)
        .reshape([-1, bytesPerElement(to)])
        .bitcast(to),
    ),
    moved: [
      x.pad([[1, 2]], 1),
      gw.sliceUpdate(x, x.slice(0, 1), [index]),
      x.tile([2]).reverse(),
      x.reshape([1, 1, 1, 1, 1, -1]).broadcastTo([2, 1, 1, 2, 1, x.size]),
      gw
        .concat(block.split([1, 3], 1).reverse(), 1)
        .transpose()
        .gather(index),
      block
        .reshape([2, 2, 1, 2, 2, 1, 2, 2])
        .transpose()
        .reverse()
        .pad(range(8).map((axis) => [+(axis === 2), 0])),
      gw.where(x.toBool(), x, x.reverse()),
      gw.fill([2], 1, dtype),
      gw.scan((last, row) => [row, last], first, block),
      gw.cond(
        index.equal(1),
        () => second,
        () => first,
      ),
    ],
  };
}

/** These must be equal, which leaves the sign of a zero open. */
function exactResults(x, block) {
  const { dtype } = x;
  const [first, second] = block.unstack();
  const divisors = gw.where(x.equal(0), gw.onesLike(x), x);
  return {
    ...pairs('equal notEqual', x),
    ...each('isNaN isInf real imag conj neg', (op) => op(x)),
    ...each('sum cumsum', (op) => op(block, 1)),
    ...each('prod cumprod', (op) => op(block, 0)),
    empty: each(isReal(dtype) ? 'sum prod max min' : 'sum prod', (op) => op(x.slice(0, 0))),
    ...(isReal(dtype) && {
      ...pairs('add sub mul less lessEqual maximum minimum', x),
      ...each('abs sign relu floor ceil round argSort', (op) => op(x)),
      ...each('max min argMax argMin', (op) => op(gw.stack([x, x.reverse()]), 0)),
      top: gw.topk(x, 2),
    }),
    ...(isInteger(dtype) && {
      ...pairs('pow bitwiseAnd bitwiseOr bitwiseXor leftShift rightShift', x),
      ...pairs('floorDiv mod', x, divisors),
      cube: x.pow(3),
    }),
    ...(!isBool(dtype) && {
      scattered: gw.unsortedSegmentSum(block, [1, 1], 3),
      products: [block.matMul(block, true), first.flatten().dot(second.flatten())],
    }),
  };
}

const filterOf = (block) => block.slice(0, [2, 2, 2, 2]);
const CONVOLUTIONS = [
  (a, b) => a.conv2d(b, 1, 'same'),
  (a, b) => a.depthwiseConv2d(b, 2, 'valid'),
  (a, b) => a.conv2d(b, 1, 1, 'NHWC', 2),
];

const filterGradients = (block) => CONVOLUTIONS.map((f) => gradientsOf((b) => f(block, b), filterOf(block)));

/** These may differ by rounding. */
function roundedResults(x, block) {
  const filter = filterOf(block);
  return {
    ...each('exp expm1 log log1p sqrt rsqrt sigmoid sin cos sinh cosh tanh', (op) => op(x)),
    ...each('asin acos atan asinh acosh atanh', (op) => op(x)),
    ...pairs('div divNoNan', x),
    checked: block.checkNumerics(),
    convolutions: CONVOLUTIONS.map((f) => [f(block, filter), gradientsOf((a) => f(a, filter), block)]),
    recurrence: gradientsOf((a) => a.cumprod(1), block),
    ...(isComplex(x.dtype)
      ? {
          ...pairs('add sub', x),
          ...pairs('mul pow', x.reshape([PARTS.length, -1]).slice(0, [MODEST_PARTS, MODEST_PARTS]).flatten()),
          ...each('abs sign angle', (op) => op(x)),
        }
      : {
          ...each('erf erfc softplus', (op) => op(x)),
          ...pairs('pow atan2 floorDiv mod', x),
          ...each('softmax logSoftmax layerNorm', (op) => op(block.reshape([8, 8]))),
          ...each('maxPool avgPool', (op) => op(block, 2, 1, 'same')),
          slope: gradientsOf(gw.sigmoid, x),
          attention: gw.attention(block, block, block),
          loss: gw.sparseSoftmaxCrossEntropyWithLogits([1, 30], block.reshape([2, 32])),
        }),
  };
}

/** The tensors of nested results by their paths, which are also their names in a signature. */
const flattened = (value, path = []) =>
  value instanceof gw.Tensor
    ? [[path.join('_'), value]]
    : Object.entries(value).flatMap(([key, inner]) => flattened(inner, [...path, key]));

/** The function also gives its edge values back as a constant and as a variable. */
export function sweepOf(dtype, { withFilterGradients }) {
  const edges = edgesOf(dtype);
  const variable = gw.variable(edges, false);
  const f = ({ x, block, index }) =>
    Object.fromEntries(
      flattened({
        kept: { ...keptResults(x, block, index), constant: edges, variable },
        exact: exactResults(x, block),
        ...(isInexact(dtype) && { rounded: roundedResults(x, block) }),
        ...(isInexact(dtype) && withFilterGradients && { roundedFilters: filterGradients(block) }),
      }),
    );
  return { f, inputs: { x: edges, block: blockOf(dtype, edges), index: gw.scalar(1, 'int32') } };
}

/** One unit in the last place for a half, and a few for the others. */
const TOLERANCES = { float16: 2 ** -10, bfloat16: 2 ** -7, float32: 1e-5, complex64: 1e-5, float64: 1e-13 };

/** `other` is the other part of a complex number. */
function isClose(dtype, actual, wanted, other = 0) {
  // A complex infinity with a NaN part has no direction.
  if (!Number.isFinite(wanted)) return Number.isNaN(other) && Math.abs(actual) === Math.abs(wanted);
  const size = Math.abs(wanted) + (Number.isFinite(other) ? Math.abs(other) : 0);
  // TensorFlow's CPU kernels flush subnormal numbers to zero.
  const leastNormal = dtype === 'float64' ? 2 ** -1022 : 2 ** -126;
  return Math.abs(actual - wanted) <= Math.max(TOLERANCES[dtype] * size, leastNormal);
}

/** Names each result that differs, with its first wrong element. `actual` holds `{ dtype, shape, values }` by name. */
export async function differencesOf(actual, expected) {
  const differences = [];
  for (const [name, tensor] of Object.entries<gw.Tensor>(expected)) {
    const [{ dtype, shape, values }, wanted] = [actual[name], await tensor.data()];
    const isRight = (value, i) =>
      Object.is(values[i], value) ||
      (name.startsWith('exact') && values[i] === value) ||
      (name.startsWith('rounded') && isClose(dtype, values[i], value, isComplex(dtype) ? wanted[i ^ 1] : 0));
    const at = wanted.findIndex((value, i) => !isRight(value, i));
    if (`${dtype} ${shape}` !== `${tensor.dtype} ${tensor.shape}`)
      differences.push(`${name} is ${dtype} [${shape}], not ${tensor.dtype} [${tensor.shape}]`);
    else if (at >= 0) differences.push(`${name}[${at}] is ${values[at]}, not ${wanted[at]}`);
  }
  return differences;
}
