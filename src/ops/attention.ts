import { op } from '../core/op.js';
import {
  asIndices,
  asTensor,
  checkRank,
  checkReal,
  iota,
  promoted,
  roundedOnce,
  type TensorLike,
} from '../core/operands.js';
import { primitive, primitiveWithOutputs } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integerOf, optionsOf } from '../protocol/arguments.js';
import { arithmeticOf, isBool } from '../protocol/dtype.js';
import type { Attention as Attending } from '../protocol/primitives/kernels.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, mul, sub } from './arithmetic.js';
import { checkedIndices } from './checks.js';
import { equal, less } from './logic.js';
import { maskFor } from './masks.js';
import { pad } from './padding.js';
import { matMul } from './products.js';
import { all } from './reductions.js';
import { sliceAlong } from './regions.js';
import { where } from './selection.js';
import { broadcastTo, expandDims, reshape } from './shapes.js';
import { softmax } from './softmax.js';

/** The kernels keep a row in registers. */
const DEEPEST_KERNEL = 256;

/** The same result from other ops. It stores the scores, and serves the derivatives that have no kernel. */
function composite(
  [q, k, v, ...extras]: readonly Tensor[],
  { scale, causal, hasLengths, window }: Attending,
): Tensor {
  const [[batch, heads, queries, depth], [, keyHeads, keys]] = [q.shape, k.shape];
  const [lengths, mask] = hasLengths ? extras : [undefined, ...extras];
  const grouped = [batch, keyHeads, (heads / keyHeads) * queries];
  let scores = mul(
    reshape(matMul(reshape(q, [...grouped, depth]), k, false, true), [batch, heads, queries, keys]),
    scale,
  );
  if (mask) scores = isBool(mask.dtype) ? where(mask, scores, -Infinity) : add(scores, mask);
  const valid = lengths ? reshape(lengths, [batch, 1, 1, 1]) : keys;
  const ends = causal ? add(sub(expandDims(iota(queries), 1), queries - 1), valid) : valid;
  scores = where(less(iota(keys), ends), scores, -Infinity);
  if (window) scores = where(less(iota(keys), sub(ends, window)), -Infinity, scores);
  const seesNothing = all(equal(scores, -Infinity), -1, true);
  const weights = where(seesNothing, 0, softmax(where(seesNothing, 0, scores)));
  return reshape(matMul(reshape(weights, [...grouped, keys]), v), [batch, heads, queries, v.shape[3]]);
}

const Attention = primitive('Attention', {
  composite,
  saves: 'both',
  gradient(dy, inputs, { outputs, attrs, wanted, pullBack }) {
    if (wanted.includes(true, 3)) return pullBack((xs) => [composite(xs, attrs)], inputs, [dy], wanted);
    return AttentionGrad(inputs.toSpliced(3, 0, dy, ...outputs), attrs);
  },
});

const AttentionGrad = primitiveWithOutputs('AttentionGrad', {
  saves: 'inputs',
  // The saved outputs are no constants, so the composite starts again from q, k and v.
  gradient(_, inputs, { dys, attrs, wanted, pullBack }) {
    const backward = ([q, k, v, dy, , , ...extras]: readonly Tensor[]): (Tensor | null)[] =>
      pullBack((xs) => [composite([...xs, ...extras], attrs)], [q, k, v], [dy]);
    return pullBack(backward, inputs, dys, wanted);
  },
});

export interface AttentionOptions {
  /** Multiplies the scores. The default is `1 / sqrt(depth)`. */
  readonly scale?: number;
  /** Hides later keys. The last query sees every valid key, so a few queries can follow a cache. */
  readonly causal?: boolean;
  /** With `causal`, a query sees only this many keys: its own and those just before it. */
  readonly window?: number;
  /**
   * Broadcasts to [batch, heads, queries, keys]. A bool is true for what may be seen, and a float is added to the scores.
   * An int32 holds 1 for what may be seen and 0 for the rest, and may also be [batch, keys], as a tokenizer gives it.
   */
  readonly mask?: TensorLike;
  /** How many keys are valid, for all or for each of the batch. The rest are as if they were not there. */
  readonly keyLength?: TensorLike;
}

function checkShapes(q: Tensor, k: Tensor, v: Tensor): void {
  const shapes = `q ${show(q.shape)}, k ${show(k.shape)} and v ${show(v.shape)}`;
  if (
    q.shape[0] !== k.shape[0] ||
    q.shape[3] !== k.shape[3] ||
    !sameShape(k.shape.slice(0, 3), v.shape.slice(0, 3))
  ) {
    throw invalid(`${shapes} do not agree as [batch, heads, length, depth]`);
  }
  if (q.shape[1] % k.shape[1] !== 0)
    throw invalid(`the heads of q must be a multiple of those of k: ${shapes}`);
}

/** Zeros change no product, and let the kernels load four values at a time. */
const inQuads = (x: Tensor): Tensor =>
  pad(
    x,
    x.shape.map((size, axis) => [0, axis === 3 ? -size & 3 : 0]),
  );

/**
 * `softmax(q kᵀ * scale) v`, without storing the scores. All are [batch, heads, length, depth], and `k` and `v`
 * may have fewer heads. A query that sees no key gives zeros.
 */
export const attention = op(
  'attention',
  (q: TensorLike, k: TensorLike, v: TensorLike, options?: AttentionOptions): Tensor => {
    const operands = promoted([q, k, v], 'float32').map((x, i) => checkRank('qkv'[i], checkReal(x), 4));
    const [queries, keys, values] = operands;
    checkShapes(queries, keys, values);
    const names = ['scale', 'causal', 'window', 'mask', 'keyLength'] as const;
    const { scale, causal, window, mask, keyLength } = optionsOf(options, names);
    const [batch, , count, depth] = keys.shape;
    if (window !== undefined && integerOf('window', window, 1) && !causal)
      throw invalid('a window counts back from each query, so it needs causal: true');

    const extras: Tensor[] = [];
    if (keyLength !== undefined) {
      if (typeof keyLength === 'number' && (keyLength < 0 || keyLength > count)) {
        throw invalid(`the key length ${keyLength} is out of range for ${count} keys`);
      }
      const lengths = broadcastTo(asIndices(keyLength, 'key lengths'), [batch]);
      extras.push(checkedIndices(lengths, count + 1, 'the key length', `${count} keys`));
    }
    if (mask !== undefined) {
      const given = maskFor(mask, queries.shape.with(3, count));
      extras.push(isBool(given.dtype) ? given : asTensor(checkReal(given), arithmeticOf(queries.dtype)));
    }

    const attrs = {
      scale: finiteOf('scale', scale ?? depth ** -0.5),
      causal: Boolean(causal),
      hasLengths: keyLength !== undefined,
      ...(window! < count && { window }),
    };
    if (depth === 0 || Math.max(depth, values.shape[3]) > DEEPEST_KERNEL)
      return roundedOnce(operands, (...xs) => composite([...xs, ...extras], attrs));
    const result = Attention([...operands.map(inQuads), ...extras], attrs);
    return result.shape[3] === values.shape[3] ? result : sliceAlong(result, 3, 0, values.shape[3]);
  },
);
