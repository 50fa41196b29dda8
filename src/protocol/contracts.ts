// What each kernel may be given. The public ops keep to this by construction, so only nodes from a file or a network are
// checked against it. It stands apart from the primitives' records so that a page need not download it.

import { finiteOf, numberOf, oneOf } from './arguments.js';
import type { DeviceName } from './devices.js';
import {
  arithmeticOf,
  holds,
  isBool,
  isComplex,
  isFloat,
  isInexact,
  isInt32,
  isInteger,
  isReal,
  isWide,
  type DType,
} from './dtype.js';
import {
  count,
  dtype,
  flag,
  list,
  optional,
  pair,
  quantization,
  record,
  shape,
  stream,
  text,
  whole,
  word,
  type Fields,
} from './fields.js';
import { elementwisePrimitives, type ElementwiseOp } from './primitives/elementwise.js';
import type { Attrs, OpOn } from './primitives/index.js';
import type { Attention, Convolution, Indexing, Pair, Scan, Window } from './primitives/kernels.js';
import type { Folding } from './primitives/reductions.js';
import type { RoutineOp } from './primitives/routines.js';
import { FACTOR_METHODS, radicesOf } from './primitives/science.js';
import type { Region } from './primitives/views.js';
import { fillsBlocks, GROUP_SIZE, packedBytes } from './quantization.js';
import { broadcastsTo, MAX_SIZE, sameShape, sizeOf, type Shape, type Spec } from './shape.js';

/** The rest appear in a graph as other ops, or have no kernel and so appear as their composites. */
export type ContractOp = Exclude<OpOn<DeviceName>, 'Upload' | 'Variable' | 'Copy' | 'Custom' | RoutineOp>;

export interface Contract<A> {
  readonly takes: Signature;
  readonly attrs?: Fields<A>;
  /** All that the primitive's shape rule takes for granted. */
  holds?(shapes: readonly Shape[], attrs: A, inputs: readonly Spec[]): boolean;
}

/** Whether a primitive takes inputs of these dtypes. */
type Signature = (dtypes: readonly DType[]) => boolean;

type Test = (dtype: DType) => boolean;

const isAny: Test = () => true;
const isNumber: Test = (dtype) => !isBool(dtype);
const isRealNumber: Test = (dtype) => isNumber(dtype) && isReal(dtype);
const isIndex: Test = (dtype) => dtype === 'int32';
const isFloat32: Test = (dtype) => dtype === 'float32';

/** One input for each test. */
const each =
  (...tests: Test[]): Signature =>
  (dtypes) =>
    dtypes.length === tests.length && tests.every((test, i) => test(dtypes[i]));

/** From `least` to `most` inputs, all of one dtype. */
const alike =
  (test: Test, least: number, most = least): Signature =>
  (dtypes) =>
    dtypes.length >= least &&
    dtypes.length <= most &&
    dtypes.every((dtype) => dtype === dtypes[0] && test(dtype));

/** `count` inputs that fit `first`, and then the rest. */
const followed =
  (count: number, first: Signature, rest: Signature): Signature =>
  (dtypes) =>
    first(dtypes.slice(0, count)) && rest(dtypes.slice(count));

const NONE = each();
const ANY = each(isAny);
const FLOAT = each(isFloat);
const NUMBER = each(isNumber);
const REAL = each(isReal);
const TWO_INEXACT = alike(isInexact, 2);
/** On float64, the composites of the primitives with several outputs give only the first. */
const isSingle: Test = (dtype) => isFloat(dtype) && !isWide(dtype);
const FLOAT_AND_INDICES = each(isSingle, isIndex);

/** The lengths of the keys and a mask may each be left out. */
const ATTENTION_EXTRAS: Signature = (dtypes) => {
  const [mask, ...more] = dtypes.slice(dtypes.length > 0 && isIndex(dtypes[0]) ? 1 : 0);
  return more.length === 0 && (mask === undefined || isBool(mask) || isSingle(mask));
};

const typed = <Name extends string>(takes: Signature, ...names: Name[]): Record<Name, Contract<undefined>> =>
  Object.fromEntries(names.map((name) => [name, { takes }])) as Record<Name, Contract<undefined>>;

const folding = (takes: Signature, most = Infinity): Contract<Folding> => ({
  takes,
  attrs: { axes: list(count) },
  holds: ([x], { axes }) =>
    axes.length > 0 && axes.length <= most && axes.every((axis, i) => axis < (axes[i + 1] ?? x.length)),
});

const scanning = (takes: Signature): Contract<Scan> => ({
  takes,
  attrs: { axis: count, reverse: flag },
  holds: (shapes, { axis }) =>
    axis < shapes[0].length && shapes.every((shape) => sameShape(shape, shapes[0])),
});

const region: Fields<Region> = { begin: list(count), steps: list(whole(-MAX_SIZE, MAX_SIZE)) };

const isRegion = (x: Shape, { begin, steps }: Region): boolean =>
  begin.length === x.length && steps.length === x.length && !steps.includes(0);

const [extents, steps] = [pair(whole(0, MAX_SIZE)), pair(whole(1, MAX_SIZE))];
const window: Fields<Window> = {
  input: extents,
  output: extents,
  size: steps,
  strides: steps,
  dilations: steps,
  before: extents,
};

/** Whether some padding after the image gives that output, and the window's places fit in an int32. */
const slides = ({ input, output, size, strides, dilations, before }: Window): boolean =>
  [0, 1].every((i) => {
    const reach = (size[i] - 1) * dilations[i] + 1;
    return output[i] * strides[i] > before[i] + input[i] - reach && isInt32(output[i] * strides[i] + reach);
  });

const isImages = (x: Shape, extent: Pair): boolean => x.length === 4 && sameShape(x.slice(1, 3), extent);

const pooling = (takes: Signature, side: 'input' | 'output'): Contract<Window> => ({
  takes,
  attrs: window,
  holds: (shapes, attrs) =>
    slides(attrs) && isImages(shapes[0], attrs[side]) && shapes.every((shape) => sameShape(shape, shapes[0])),
});

/** Each of the three forms takes two of the images, the filter and the result. */
function convolving(
  parts: (a: Shape, b: Shape) => { x?: Shape; filter?: Shape; y?: Shape },
): Contract<Convolution> {
  return {
    takes: TWO_INEXACT,
    attrs: { window: record(window), groups: whole(1) },
    holds([a, b], { window, groups }) {
      const { x, filter, y } = parts(a, b);
      const [batch, taken, made] = [(x ?? y!)[0], filter?.[2] ?? x![3] / groups, (filter ?? y!)[3]];
      const fits = (given: Shape | undefined, wanted: Shape): boolean => !given || sameShape(given, wanted);
      return (
        slides(window) &&
        [taken, made / groups].every(Number.isInteger) &&
        fits(x, [batch, ...window.input, taken * groups]) &&
        fits(filter, [...window.size, taken, made]) &&
        fits(y, [batch, ...window.output, made])
      );
    },
  };
}

const indexing: Fields<Indexing> = { axis: count, batchRank: count };

const indexes = (x: Shape, indices: Shape, { axis, batchRank }: Indexing): boolean =>
  axis < x.length && batchRank <= axis && sameShape(x.slice(0, batchRank), indices.slice(0, batchRank));

const attention: Fields<Attention> = {
  scale: finiteOf,
  causal: flag,
  hasLengths: flag,
  window: optional(whole(1)),
};

function attends(
  [q, k, v]: readonly Shape[],
  extras: readonly Spec[],
  { hasLengths, causal, window }: Attention,
): boolean {
  const [lengths, mask] = hasLengths ? extras : [undefined, ...extras];
  return (
    q.length === 4 &&
    sameShape(k, [q[0], k[1], k[2], q[3]]) &&
    sameShape(v, k.with(3, v[3])) &&
    q[1] % k[1] === 0 &&
    q[3] > 0 &&
    (causal || !window) &&
    [q[3], v[3]].every((depth) => depth % 4 === 0 && depth <= 256) &&
    hasLengths === (extras.length > 0 && isInteger(extras[0].dtype)) &&
    (!lengths || sameShape(lengths.shape, [q[0]])) &&
    (!mask || broadcastsTo(mask.shape, q.with(3, k[2])))
  );
}

const hasRows = ([x]: readonly Shape[]): boolean => x.length > 0;

export const CONTRACTS: { readonly [O in ContractOp]: Contract<Attrs<O>> } = {
  ...typed(each(isInexact), ...(Object.keys(elementwisePrimitives) as ElementwiseOp[])),
  ...typed(FLOAT, 'Ceil', 'Erf', 'Erfc', 'Floor', 'Round', 'Softplus'),
  ...typed(NUMBER, 'Abs', 'Neg'),
  ...typed(each(isRealNumber), 'Relu', 'Sign'),
  ...typed(TWO_INEXACT, 'Div', 'DivNoNan'),
  ...typed(alike(isFloat, 2), 'Atan2'),
  ...typed(alike(isNumber, 2), 'Add', 'Mul', 'Pow', 'Sub'),
  ...typed(alike(isRealNumber, 2), 'FloorDiv', 'Maximum', 'Minimum', 'Mod'),
  ...typed(alike(isInteger, 2), 'BitwiseAnd', 'BitwiseOr', 'BitwiseXor', 'LeftShift', 'RightShift'),
  ...typed(alike(isFloat32, 2), 'Complex'),
  ...typed(each(isComplex), 'Imag'),
  ...typed(alike(isAny, 2), 'Equal'),
  ...typed(alike(isReal, 2), 'Less', 'LessEqual'),
  ...typed(alike(isBool, 2), 'LogicalAnd', 'LogicalOr'),
  ...typed(each(isBool), 'LogicalNot'),
  ...typed(followed(1, each(isBool), alike(isAny, 2)), 'Where'),
  ...typed(ANY, 'Identity', 'StopGradient', 'Barrier'),
  ...typed(({ length }) => length > 0 && length % 2 === 0, 'Assign'),
  OptimizerStep: {
    takes: ({ length }) => length >= 3,
    attrs: { checked: list(text), hasLoss: flag, limit: finiteOf },
    holds: (_, { checked: { length }, limit }, inputs) =>
      length > 0 &&
      limit >= 0 &&
      inputs.length > length &&
      (inputs.length - length) % 2 === 0 &&
      inputs.slice(-length).every(({ dtype }) => isFloat32(dtype)),
  },
  Print: { takes: ANY, attrs: { verbose: flag } },
  Cast: { takes: ANY, attrs: { dtype }, holds: (_, attrs, [x]) => attrs.dtype !== x.dtype },
  Bitcast: { takes: NUMBER, attrs: { dtype }, holds: (_, { dtype }) => isNumber(dtype) },
  Dequantize: { takes: each(isFloat32) },
  FromBlocks: {
    takes: each((dtype) => dtype === 'uint8', isFloat32),
    attrs: { quantization },
    holds: ([blocks, x], { quantization }) =>
      fillsBlocks(x, quantization) && sizeOf(blocks) === packedBytes(quantization, sizeOf(x)),
  },

  Fill: {
    takes: NONE,
    attrs: { dtype, shape, value: numberOf },
    holds: (_, { dtype, value }) => holds(dtype, value),
  },
  Iota: { takes: NONE, attrs: { length: count } },
  Random: {
    takes: alike(isIndex, 0, 1),
    attrs: {
      shape,
      distribution: (name, value) => oneOf(name, value, ['uniform', 'normal', 'truncatedNormal', 'integer']),
      range: word,
      stream,
    },
    holds: ([keys], { shape, distribution, range }) =>
      (distribution === 'integer') === (range !== 0) &&
      (!keys || (keys.at(-1) === 2 && sizeOf(shape) % 4 === 0)),
  },

  Reshape: { takes: ANY, attrs: { shape } },
  BroadcastTo: { takes: ANY, attrs: { shape } },
  Transpose: { takes: ANY, attrs: { order: list(count) } },
  Slice: { takes: ANY, attrs: { ...region, shape }, holds: ([x], attrs) => isRegion(x, attrs) },
  SliceUpdate: {
    takes: followed(2, alike(isAny, 2), alike(isIndex, 0, 1)),
    attrs: { ...region, shiftUnit: optional(whole(0, MAX_SIZE)) },
    holds: ([x, , shift], attrs) =>
      isRegion(x, attrs) && (attrs.shiftUnit === undefined ? !shift : shift?.length === 0),
  },
  Concat: {
    takes: alike(isAny, 2, Infinity),
    attrs: { axis: count },
    holds: ([x], { axis }) => axis < x.length,
  },
  Split: {
    takes: ANY,
    attrs: { axis: count, sizes: list(count) },
    holds: ([x], { axis, sizes }) => sizes.length > 0 && sizes.reduce((a, b) => a + b) === x[axis],
  },

  Sum: folding(NUMBER),
  Prod: folding(NUMBER, 1),
  Max: folding(REAL),
  Min: folding(REAL),
  ArgMax: folding(REAL, 1),
  ArgMin: folding(REAL, 1),
  CumSum: scanning(NUMBER),
  CumProd: scanning(NUMBER),
  Recurrence: scanning(TWO_INEXACT),
  ArgSort: {
    takes: REAL,
    attrs: { descending: flag, count },
    holds: ([x], attrs) => attrs.count <= (x.at(-1) ?? -1),
  },

  MatMul: {
    takes: TWO_INEXACT,
    attrs: { transposeA: flag, transposeB: flag },
    holds: (shapes) => shapes.every(({ length }) => length >= 2),
  },
  NormedProducts: {
    takes: ([x, gain, ...weights]) =>
      [x, gain].every(isFloat32) && weights.length > 0 && weights.length <= 3 && weights.every(isSingle),
    attrs: { epsilon: finiteOf, isGated: flag },
    holds: ([x, gain, ...weights], { isGated }) =>
      sameShape(gain, x.slice(-1)) &&
      gain[0] % GROUP_SIZE === 0 &&
      weights.every((shape) => sameShape(shape, [shape[0], ...gain]) && shape[0] > 0 && shape[0] % 4 === 0) &&
      (!isGated || (weights.length === 2 && sameShape(weights[0], weights[1]))),
  },
  Conv2D: convolving((x, filter) => ({ x, filter })),
  Conv2DInputGrad: convolving((y, filter) => ({ y, filter })),
  Conv2DFilterGrad: convolving((x, y) => ({ x, y })),
  MaxPool: pooling(each(isSingle), 'input'),
  MaxPoolGrad: pooling(FLOAT_AND_INDICES, 'output'),
  AvgPool: pooling(FLOAT, 'input'),
  AvgPoolGrad: pooling(FLOAT, 'output'),

  Gather: {
    takes: each(isAny, isIndex),
    attrs: indexing,
    holds: ([x, indices], attrs) => indexes(x, indices, attrs),
  },
  ScatterAdd: {
    takes: each(isNumber, isIndex),
    attrs: { ...indexing, shape },
    holds: ([updates, indices], attrs) =>
      indexes(attrs.shape, indices, attrs) &&
      sameShape(updates, attrs.shape.toSpliced(attrs.axis, 1, ...indices.slice(attrs.batchRank))),
  },
  Check: {
    takes: each((dtype) => isInexact(dtype) || isIndex(dtype)),
    attrs: { bound: optional(count), before: text, after: optional(text) },
    holds: (_, { bound }, [x]) => (bound === undefined) === isInexact(x.dtype),
  },

  Factor: {
    takes: FLOAT,
    attrs: { method: (name, value) => oneOf(name, value, FACTOR_METHODS) },
    holds: ([x], { method }) =>
      x.length >= 2 && (method === 'cholesky' ? x.at(-2) === x.at(-1) : x.at(-2)! <= x.at(-1)!),
  },
  TriangularSolve: {
    takes: alike(isFloat, 2),
    holds: ([a, b]) => b.length >= 2 && sameShape(a, b.with(-1, b.at(-2)!)),
  },
  Fft: { takes: each(isComplex), holds: ([x]) => x.at(-1)! > 1 && radicesOf(x.at(-1)!) !== undefined },

  Softmax: { takes: FLOAT, holds: hasRows },
  LogSoftmax: { takes: FLOAT, holds: hasRows },
  CrossEntropy: { takes: FLOAT_AND_INDICES, attrs: { ignoreLabel: optional(word) } },
  Normalize: {
    takes: ([x, ...weights]) => alike((dtype) => isSingle(x) && dtype === arithmeticOf(x), 1, 2)(weights),
    attrs: { epsilon: finiteOf, centered: flag },
    holds: ([x, ...weights]) => x.length > 0 && weights.every((shape) => sameShape(shape, x.slice(-1))),
  },
  Attention: {
    takes: followed(3, alike(isSingle, 3), ATTENTION_EXTRAS),
    attrs: attention,
    holds: (shapes, attrs, inputs) => attends(shapes, inputs.slice(3), attrs),
  },
  AttentionGrad: {
    takes: followed(6, alike(isFloat32, 6), ATTENTION_EXTRAS),
    attrs: attention,
    holds: ([q, k, v, dy, y, totals], attrs, inputs) =>
      attends([q, k, v], inputs.slice(6), attrs) &&
      [dy, y].every((shape) => sameShape(shape, q.with(3, v[3]))) &&
      sameShape(totals, q.with(3, 2)),
  },
};
