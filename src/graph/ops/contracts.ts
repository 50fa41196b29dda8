// What each primitive may be given. The public ops hold to this by construction, and kernels rely on it. A node that
// names a primitive may come from a file, so it is checked in full.

import { finiteOf, numberOf, oneOf } from '../../core/arguments.js';
import { isInt32 } from '../../protocol/dtype.js';
import { elementwiseRules, type ElementwiseOp } from '../../protocol/elementwise.js';
import type { Attention, Convolution, Indexing, Pair, Scan, Window } from '../../protocol/kernels.js';
import type { Attrs, Op } from '../../protocol/primitives.js';
import type { Folding } from '../../protocol/reductions.js';
import type { RoutineOp } from '../../protocol/routines.js';
import { broadcastsTo, MAX_SIZE, sameShape, type Shape, type Spec } from '../../protocol/shape.js';
import type { Region } from '../../protocol/views.js';
import type { Fields } from '../attributes.js';
import {
  count,
  dtype,
  flag,
  list,
  optional,
  pair,
  record,
  shape,
  stream,
  text,
  whole,
  word,
} from '../fields.js';

/** The rest appear in a graph as other ops. */
export type Primitive = Exclude<Op, 'Upload' | 'Variable' | 'Copy' | 'Custom' | RoutineOp>;

export interface Contract<A> {
  /** Matches the first letters of the inputs' dtypes. */
  readonly takes: RegExp;
  readonly attrs?: Fields<A>;
  /** All that the primitive's shape rule takes for granted. */
  holds?(shapes: readonly Shape[], attrs: A, inputs: readonly Spec[]): boolean;
}

const ANY = /^.$/;
const FLOAT = /^f$/;
const NUMBER = /^[fi]$/;

const typed = <Name extends string>(takes: RegExp, ...names: Name[]): Record<Name, Contract<undefined>> =>
  Object.fromEntries(names.map((name) => [name, { takes }])) as Record<Name, Contract<undefined>>;

const folding = (takes: RegExp, most = Infinity): Contract<Folding> => ({
  takes,
  attrs: { axes: list(count) },
  holds: ([x], { axes }) =>
    axes.length > 0 && axes.length <= most && axes.every((axis, i) => axis < (axes[i + 1] ?? x.length)),
});

const scanning = (takes: RegExp): Contract<Scan> => ({
  takes,
  attrs: { axis: count, reverse: flag },
  holds: (shapes, { axis }) => axis < shapes[0].length && shapes.every((each) => sameShape(each, shapes[0])),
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

const pooling = (takes: RegExp, side: 'input' | 'output'): Contract<Window> => ({
  takes,
  attrs: window,
  holds: (shapes, attrs) =>
    slides(attrs) && isImages(shapes[0], attrs[side]) && shapes.every((each) => sameShape(each, shapes[0])),
});

/** Each of the three forms takes two of the images, the filter and the result. */
function convolving(
  parts: (a: Shape, b: Shape) => { x?: Shape; filter?: Shape; y?: Shape },
): Contract<Convolution> {
  return {
    takes: /^ff$/,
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

const attention: Fields<Attention> = { scale: finiteOf, causal: flag, hasLengths: flag };

function attends([q, k, v]: readonly Shape[], extras: readonly Spec[], { hasLengths }: Attention): boolean {
  const [lengths, mask] = hasLengths ? extras : [undefined, ...extras];
  return (
    q.length === 4 &&
    sameShape(k, [q[0], k[1], k[2], q[3]]) &&
    sameShape(v, k.with(3, v[3])) &&
    q[1] % k[1] === 0 &&
    q[3] > 0 &&
    [q[3], v[3]].every((depth) => depth % 4 === 0 && depth <= 256) &&
    hasLengths === (extras[0]?.dtype === 'int32') &&
    (!lengths || sameShape(lengths.shape, [q[0]])) &&
    (!mask || broadcastsTo(mask.shape, q.with(3, k[2])))
  );
}

const hasRows = ([x]: readonly Shape[]): boolean => x.length > 0;

export const CONTRACTS: { readonly [O in Primitive]: Contract<Attrs<O>> } = {
  ...typed(FLOAT, ...(Object.keys(elementwiseRules) as ElementwiseOp[])),
  ...typed(NUMBER, 'Abs', 'Neg', 'Relu', 'Sign'),
  ...typed(/^ff$/, 'Atan2', 'Div', 'DivNoNan'),
  ...typed(/^(ff|ii)$/, 'Add', 'FloorDiv', 'Maximum', 'Minimum', 'Mod', 'Mul', 'Pow', 'Sub'),
  ...typed(/^(.)\1$/, 'Equal', 'Less', 'LessEqual'),
  ...typed(/^bb$/, 'LogicalAnd', 'LogicalOr'),
  ...typed(/^b$/, 'LogicalNot'),
  ...typed(/^b(.)\1$/, 'Where'),
  ...typed(ANY, 'Identity', 'StopGradient', 'Barrier'),
  ...typed(/^(..)+$/, 'Assign'),
  OptimizerStep: {
    takes: /^..+f$/,
    attrs: { checked: list(text), hasLoss: flag, limit: finiteOf },
    holds: (_, { checked: { length }, limit }, inputs) =>
      length > 0 &&
      limit >= 0 &&
      inputs.length > length &&
      (inputs.length - length) % 2 === 0 &&
      inputs.slice(-length).every(({ dtype }) => dtype === 'float32'),
  },
  Print: { takes: ANY, attrs: { verbose: flag } },
  Cast: { takes: ANY, attrs: { dtype }, holds: (_, attrs, [x]) => attrs.dtype !== x.dtype },

  Fill: {
    takes: /^$/,
    attrs: { dtype, shape, value: numberOf },
    holds: (_, { dtype, value }) =>
      ({ float32: true, int32: isInt32(value), bool: value === 0 || value === 1 })[dtype],
  },
  Iota: { takes: /^$/, attrs: { length: count } },
  Random: {
    takes: /^$/,
    attrs: {
      shape,
      distribution: (name, value) => oneOf(name, value, ['uniform', 'normal', 'truncatedNormal', 'integer']),
      range: word,
      stream,
    },
    holds: (_, { distribution, range }) => (distribution === 'integer') === (range !== 0),
  },

  Reshape: { takes: ANY, attrs: { shape } },
  BroadcastTo: { takes: ANY, attrs: { shape } },
  Transpose: { takes: ANY, attrs: { order: list(count) } },
  Slice: { takes: ANY, attrs: { ...region, shape }, holds: ([x], attrs) => isRegion(x, attrs) },
  SliceUpdate: {
    takes: /^(.)\1i?$/,
    attrs: { ...region, shiftUnit: optional(whole(0, MAX_SIZE)) },
    holds: ([x, , shift], attrs) =>
      isRegion(x, attrs) && (attrs.shiftUnit === undefined ? !shift : shift?.length === 0),
  },
  Concat: {
    takes: /^(f{2,}|i{2,}|b{2,})$/,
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
  Max: folding(ANY),
  Min: folding(ANY),
  ArgMax: folding(ANY, 1),
  ArgMin: folding(ANY, 1),
  CumSum: scanning(NUMBER),
  CumProd: scanning(NUMBER),
  Recurrence: scanning(/^ff$/),
  ArgSort: {
    takes: ANY,
    attrs: { descending: flag, count },
    holds: ([x], attrs) => attrs.count <= (x.at(-1) ?? -1),
  },

  MatMul: {
    takes: /^ff$/,
    attrs: { transposeA: flag, transposeB: flag },
    holds: (shapes) => shapes.every(({ length }) => length >= 2),
  },
  Conv2D: convolving((x, filter) => ({ x, filter })),
  Conv2DInputGrad: convolving((y, filter) => ({ y, filter })),
  Conv2DFilterGrad: convolving((x, y) => ({ x, y })),
  MaxPool: pooling(FLOAT, 'input'),
  MaxPoolGrad: pooling(/^fi$/, 'output'),
  AvgPool: pooling(FLOAT, 'input'),
  AvgPoolGrad: pooling(FLOAT, 'output'),

  Gather: { takes: /^.i$/, attrs: indexing, holds: ([x, indices], attrs) => indexes(x, indices, attrs) },
  ScatterAdd: {
    takes: /^[fi]i$/,
    attrs: { ...indexing, shape },
    holds: ([updates, indices], attrs) =>
      indexes(attrs.shape, indices, attrs) &&
      sameShape(updates, attrs.shape.toSpliced(attrs.axis, 1, ...indices.slice(attrs.batchRank))),
  },
  Check: {
    takes: NUMBER,
    attrs: { bound: optional(count), before: text, after: text },
    holds: (_, { bound }, [x]) => (bound === undefined) === (x.dtype === 'float32'),
  },

  Softmax: { takes: FLOAT, holds: hasRows },
  LogSoftmax: { takes: FLOAT, holds: hasRows },
  CrossEntropy: { takes: /^fi$/, attrs: { ignoreLabel: optional(word) } },
  Normalize: {
    takes: /^fff?$/,
    attrs: { epsilon: finiteOf, centered: flag },
    holds: ([x, ...weights]) => x.length > 0 && weights.every((each) => sameShape(each, x.slice(-1))),
  },
  Attention: {
    takes: /^fffi?[fb]?$/,
    attrs: attention,
    holds: (shapes, attrs, inputs) => attends(shapes, inputs.slice(3), attrs),
  },
  AttentionGrad: {
    takes: /^f{6}i?[fb]?$/,
    attrs: attention,
    holds: ([q, k, v, dy, y, totals], attrs, inputs) =>
      attends([q, k, v], inputs.slice(6), attrs) &&
      [dy, y].every((each) => sameShape(each, q.with(3, v[3]))) &&
      sameShape(totals, q.with(3, 2)),
  },
};
