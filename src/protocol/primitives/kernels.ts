// The primitives that have a kernel of their own.

import { arithmeticOf } from '../dtype.js';
import {
  aroundAxis,
  broadcastShapes,
  sameShape,
  sizeOf,
  specOf,
  unpackedSpec,
  type Shape,
  type Spec,
} from '../shape.js';
import { invalid, show } from '../status.js';
import type { Stream } from '../stream.js';
import { always, family, isOwnArithmetic, only } from './record.js';
import { sciencePrimitives } from './science.js';

/** A height and a width. */
export type Pair = readonly [number, number];

/** How a window slides over images of shape [batch, height, width, channels]. */
export interface Window {
  readonly input: Pair;
  readonly output: Pair;
  readonly size: Pair;
  readonly strides: Pair;
  readonly dilations: Pair;
  /** The padding above and to the left. What follows the image is implied by `output`. */
  readonly before: Pair;
}

export interface Convolution {
  readonly window: Window;
  readonly groups: number;
}

export interface Random {
  readonly shape: Shape;
  readonly distribution: 'uniform' | 'normal' | 'truncatedNormal' | 'integer';
  /** Integers are drawn from zero up to this. */
  readonly range: number;
  readonly stream: Stream;
}

/** The first `batchRank` axes of the indices pair up with those of the tensor that they index. */
export interface Indexing {
  readonly axis: number;
  readonly batchRank: number;
}

/** Sees the indexed tensor as [batches, outer, length, inner], and the indices as [batches, count]. */
export function indexingExtents(
  indexed: Spec,
  indices: Spec,
  { axis, batchRank }: Indexing,
): Record<'outer' | 'length' | 'inner' | 'count', number> {
  const around = aroundAxis(indexed.shape.slice(batchRank), axis - batchRank);
  return { ...around, count: sizeOf(indices.shape.slice(batchRank)) };
}

export interface Scan {
  readonly axis: number;
  readonly reverse: boolean;
}

/** A failure is worded as `before`, the bad value, `after`. Without `after`, it is `before` alone. */
export interface Check {
  /** Indices must be from zero up to this. Without it, floats must be finite. */
  readonly bound?: number;
  readonly before: string;
  readonly after?: string;
}

/** After their other inputs, both attention primitives take each batch's count of valid keys, then a mask, if any. */
export interface Attention {
  readonly scale: number;
  readonly causal: boolean;
  readonly hasLengths: boolean;
  /** How many keys a query sees at most, counted back from the last that the causal mask shows it. */
  readonly window?: number;
}

/** A user's kernel. All its names are known to be identifiers. */
export interface Custom {
  /** Where its gradient is registered. */
  readonly registryKey: string;
  readonly wgsl: string;
  readonly names: readonly string[];
  readonly ints: Readonly<Record<string, number>>;
  readonly floats: Readonly<Record<string, number>>;
  readonly output: Spec;
}

type Inputs = readonly Spec[];

const like = ({ dtype }: Spec, shape: Shape): Spec => ({ dtype, shape });

const images = (x: Spec, size: Pair, channels = x.shape[3]): Spec => like(x, [x.shape[0], ...size, channels]);

const PRODUCT = { takes: only('float32', 'float64'), takesEpilogue: true, narrowOperands: 2 } as const;
const FLOATS_AND_INTS = only('float32', 'int32');
const ROWS = only('float32', 'float16', 'bfloat16');
const ATTENDING = only('float32', 'int32', 'bool');

export const kernelPrimitives = family({
  ...sciencePrimitives,

  /** It may take int32 keys of shape [..., 2] in the place of the stream's. Each then gives a multiple of four values. */
  Random: {
    shape: ([keys]: Inputs, { shape, distribution }: Random): Spec => ({
      dtype: distribution === 'integer' ? 'int32' : 'float32',
      shape: keys ? [...keys.shape.slice(0, -1), ...shape] : shape,
    }),
    isRandom: true,
  },

  MatMul: {
    shape([a, b]: Inputs, { transposeA, transposeB }: { transposeA: boolean; transposeB: boolean }): Spec {
      const [left, right] = [a.shape.length - 2, b.shape.length - 2];
      const depth = a.shape[transposeA ? left : left + 1];
      const columns = b.shape[transposeB ? right : right + 1];
      if (depth !== b.shape[transposeB ? right + 1 : right]) {
        const hint = depth === columns ? ` Did you mean ${transposeB ? 'not to set ' : ''}transposeB?` : '';
        throw invalid(`inner sizes differ: ${show(a.shape)} x ${show(b.shape)}.${hint}`);
      }
      // A shape is frozen, and V8 slices a frozen array slowly.
      const batch = left + right > 0 ? broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2)) : [];
      return like(a, [...batch, a.shape[transposeA ? left + 1 : left], columns]);
    },
    ...PRODUCT,
    takesStrides: true,
    takesPacked: (index) => index === 1,
  },

  /**
   * The start of each half of a transformer's layer, for a few rows. It takes x, the gain of its RMS norm, and up to three
   * weights of shape [outputs, inputs], and joins their products. If it `isGated`, it gives `silu(first) * second`.
   */
  NormedProducts: {
    shape([x, , ...weights]: Inputs, { isGated }: { epsilon: number; isGated: boolean }): Spec {
      const outputs = weights.reduce((total, { shape }) => total + shape[0], 0);
      return like(x, x.shape.with(-1, isGated ? outputs / 2 : outputs));
    },
    kernels: ['webgpu'],
    takesPacked: (index) => index > 1,
  },

  /** A value that is not packed stays as it is, since a saved graph holds floats where its trace had blocks. */
  Dequantize: { shape: ([x]: Inputs): Spec => unpackedSpec(x), takesPacked: always },

  Conv2D: {
    shape: ([x, filter]: Inputs, { window }: Convolution): Spec => images(x, window.output, filter.shape[3]),
    ...PRODUCT,
  },

  Conv2DInputGrad: {
    shape: ([dy, filter]: Inputs, { window, groups }: Convolution): Spec =>
      images(dy, window.input, filter.shape[2] * groups),
    ...PRODUCT,
  },

  Conv2DFilterGrad: {
    shape: ([x, dy]: Inputs, { window, groups }: Convolution): Spec =>
      like(x, [...window.size, x.shape[3] / groups, dy.shape[3]]),
    ...PRODUCT,
  },

  /** Gives each window's largest value, and its flat index in `x`. */
  MaxPool: {
    shape([x]: Inputs, { output }: Window): Spec[] {
      const pooled = images(x, output);
      return [pooled, { dtype: 'int32', shape: pooled.shape }];
    },
    takes: FLOATS_AND_INTS,
  },

  /** Adds each value of `dy` at the flat index that MaxPool gave for it. */
  MaxPoolGrad: {
    shape: ([dy]: Inputs, { input }: Window): Spec => images(dy, input),
    takes: FLOATS_AND_INTS,
    takesEpilogue: true,
  },

  AvgPool: {
    shape: ([x]: Inputs, { output }: Window): Spec => images(x, output),
    takes: FLOATS_AND_INTS,
    takesEpilogue: true,
  },

  AvgPoolGrad: {
    shape: ([dy]: Inputs, { input }: Window): Spec => images(dy, input),
    takes: FLOATS_AND_INTS,
    takesEpilogue: true,
  },

  /** Also gives the indices back, as a value that fails with the check. A gradient that uses them fails too. */
  Gather: {
    shape([x, indices]: Inputs, { axis, batchRank }: Indexing): Spec[] {
      if (!sameShape(x.shape.slice(0, batchRank), indices.shape.slice(0, batchRank))) {
        throw invalid(
          `shapes ${show(x.shape)} and ${show(indices.shape)} differ in the first ${batchRank} axes`,
        );
      }
      if (x.shape[axis] === 0 && !indices.shape.includes(0)) {
        throw invalid(`axis ${axis} of shape ${show(x.shape)} is empty, so every index is out of range`);
      }
      return [
        { ...specOf(x), shape: x.shape.toSpliced(axis, 1, ...indices.shape.slice(batchRank)) },
        indices,
      ];
    },
    // Whole rows are whole blocks, and stay packed.
    takesPacked: (_, [x], { axis }: Indexing) => axis < x.shape.length - 1,
    describeFailure: (index, [x], { axis }: Indexing) =>
      `the index ${index} is out of range for an axis of size ${x.shape[axis]}`,
  },

  /** The transpose of Gather: adds `updates` into zeros of the given shape. It drops an index out of range. */
  ScatterAdd: {
    shape: ([updates]: Inputs, { shape }: Indexing & { shape: Shape }): Spec => ({
      dtype: updates.dtype,
      shape,
    }),
    takes: isOwnArithmetic,
  },

  /** The first `count` indices of the stable order of each row. */
  ArgSort: {
    shape: ([x]: Inputs, { count }: { descending: boolean; count: number }): Spec => ({
      dtype: 'int32',
      shape: x.shape.with(-1, count),
    }),
    takes: FLOATS_AND_INTS,
  },

  CumSum: { shape: ([x]: Inputs, _: Scan): Spec => x, takes: isOwnArithmetic },

  CumProd: { shape: ([x]: Inputs, _: Scan): Spec => x, takes: isOwnArithmetic },

  /** y[i] = a[i] * y[i - 1] + b[i], from y[0] = b[0]. */
  Recurrence: { shape: ([a]: Inputs, _: Scan): Spec => a, takes: isOwnArithmetic },

  Check: {
    shape: ([x]: Inputs, _: Check): Spec => x,
    describeFailure(bits, _, { bound, before, after }: Check) {
      const [float] = new Float32Array(Int32Array.of(bits).buffer);
      return after === undefined ? before : `${before}${bound === undefined ? float : bits}${after}`;
    },
    takes: FLOATS_AND_INTS,
  },

  Custom: { shape: (_: Inputs, { output }: Custom): Spec => output, takes: isOwnArithmetic, mayFail: true },

  /**
   * Takes x, a gain and perhaps an offset. Gives the result, and each row's mean and 1 / deviation. All but x and the
   * result have the dtype that x is computed in.
   */
  Normalize: {
    shape([x]: Inputs, _: { epsilon: number; centered: boolean }): Spec[] {
      const perRow = { dtype: arithmeticOf(x.dtype), shape: x.shape.with(-1, 1) };
      return [x, perRow, perRow];
    },
    takes: ROWS,
  },

  /** Takes q, k and v, of depths that are multiples of 4. Also gives each query's largest score and softmax sum. */
  Attention: {
    shape: ([q, , v]: Inputs, _: Attention): Spec[] => [
      like(q, q.shape.with(3, v.shape[3])),
      { dtype: arithmeticOf(q.dtype), shape: q.shape.with(3, 2) },
    ],
    takes: ATTENDING,
    narrowOperands: 3,
  },

  /** Takes q, k, v, the result's gradient and both outputs of Attention. Gives the gradients of q, k and v. */
  AttentionGrad: {
    shape: ([q, k, v]: Inputs, _: Attention): Spec[] => [q, k, v],
    takes: ATTENDING,
    narrowOperands: 4,
  },

  Softmax: { shape: ([x]: Inputs): Spec => x, takes: ROWS },

  LogSoftmax: { shape: ([x]: Inputs): Spec => x, kernels: ['cpu', 'webgpu'], takes: ROWS },

  /** Gives each row's loss, and its slope with respect to the logits. */
  CrossEntropy: {
    shape([logits, labels]: Inputs, _: { ignoreLabel?: number }): Spec[] {
      if (logits.shape.length === 0 || !sameShape(logits.shape.slice(0, -1), labels.shape)) {
        throw invalid(
          `logits ${show(logits.shape)} must have the labels' shape ${show(labels.shape)} and a class axis`,
        );
      }
      if (logits.shape.at(-1) === 0) throw invalid(`logits ${show(logits.shape)} have no classes`);
      return [like(logits, labels.shape), logits];
    },
    takes: FLOATS_AND_INTS,
    describeFailure: (label, [logits]) =>
      `the label ${label} is out of range for ${logits.shape.at(-1)} classes`,
  },
});

export type KernelOp = keyof typeof kernelPrimitives;
