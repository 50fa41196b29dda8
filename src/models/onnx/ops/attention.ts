// ONNX's attention and rotary positions.

import { asTensor, checkRank, constant, iota, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { concat } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { turned } from '../../../ops/rope.js';
import { where } from '../../../ops/selection.js';
import { integerOf, oneOf } from '../../../protocol/arguments.js';
import { isBool } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
import { sweep } from '../../../trace/loops.js';
import { indicesOf } from '../../shapes/known.js';
import { define, inFloat32, NO_NUMBER, type Attrs, type OnnxOps } from './definition.js';

/** From [batch, length, heads * depth] to [batch, heads, length, depth]. A tensor of rank 4 is so already. */
export function splitHeads(x: Tensor, heads: number | undefined): Tensor {
  if (x.rank === 4) return x;
  const [batch, length, width] = checkRank('an input', x, 3).shape;
  return x
    .reshape([batch, length, integerOf('the number of heads', heads, 1), width / heads!])
    .swapAxes(1, 2);
}

export const joinHeads = (x: Tensor): Tensor =>
  x.swapAxes(1, 2).reshape([x.shape[0], x.shape[2], x.shape[1] * x.shape[3]]);

export const afterPast = (past: Tensor | undefined, x: Tensor): Tensor => (past ? concat([past, x], 2) : x);

/** Whether each query may see each key, if the first query is at the place `start` among the keys. */
export const causalMask = (queries: number, keys: number, start: Tensor | number): Tensor =>
  iota(keys).lessEqual(iota(queries).expandDims(1).add(start));

/** One mask for several, each of which is either bools or is added to the scores. */
export function joinMasks(masks: readonly (Tensor | undefined)[]): Tensor | undefined {
  const given = masks.filter((mask) => mask !== undefined);
  if (given.length < 2) return given[0];
  return given.reduce((a, b) =>
    given.every(({ dtype }) => isBool(dtype)) ? a.logicalAnd(b) : asBias(a).add(asBias(b)),
  );
}

const asBias = (mask: Tensor): Tensor => (isBool(mask.dtype) ? where(mask, 0, -Infinity) : widened(mask));

/** Attention that stores its scores. It gives the result, and the scores after each step: scaled, capped, masked and as weights. */
export function attentionInSteps(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  mask: Tensor | undefined,
  scale: number | undefined,
  cap: number,
): Tensor[] {
  const [keys, values] = [k, v].map((x) => widened(x).repeat(q.shape[1] / k.shape[1], 1));
  const scaled = widened(q)
    .matMul(keys, false, true)
    .mul(scale ?? q.shape[3] ** -0.5);
  const capped = cap > 0 ? scaled.div(cap).tanh().mul(cap) : scaled;
  const masked = mask ? capped.add(asBias(mask)) : capped;
  const seesSome = masked.notEqual(-Infinity).any(-1, true);
  const weights = masked.where(seesSome, 0).softmax().where(seesSome, 0);
  return [weights.matMul(values), scaled, capped, masked, weights];
}

const ATTENTION = {
  is_causal: 0,
  q_num_heads: NO_NUMBER,
  kv_num_heads: NO_NUMBER,
  scale: NO_NUMBER,
  softcap: 0,
  softmax_precision: 0,
  qk_matmul_output_mode: 0,
};

function attention(
  [query, key, value, given, pastKeys, pastValues, lengths]: readonly Tensor[],
  attrs: Attrs<typeof ATTENTION>,
): Tensor[] {
  const { scale, softcap, is_causal } = attrs;
  const [q, k, v] = [
    splitHeads(query, attrs.q_num_heads),
    afterPast(pastKeys, splitHeads(key, attrs.kv_num_heads)),
    afterPast(pastValues, splitHeads(value, attrs.kv_num_heads)),
  ];
  const [queries, keys, start] = [q.shape[2], k.shape[2], pastKeys?.shape[2] ?? 0];
  const isInSteps = softcap > 0 || attrs.outputs > 3;
  // The kernel's own causal mask puts the last query at the last key.
  const causal = is_causal > 0 && !isInSteps && start + queries === keys;
  const isShort = given && given.shape.at(-1)! > 1 && given.shape.at(-1)! < keys;
  const mask = joinMasks([
    isShort
      ? given.pad(
          given.shape.map((size, axis) => [0, axis === given.rank - 1 ? keys - size : 0]),
          isBool(given.dtype) ? 0 : -Infinity,
        )
      : given && !isBool(given.dtype)
        ? asTensor(given, q.dtype)
        : given,
    is_causal && !causal ? causalMask(queries, keys, start) : undefined,
    lengths && iota(keys).less(indicesOf(lengths).reshape([-1, 1, 1, 1])),
  ]);
  const [y, ...scores] = isInSteps
    ? attentionInSteps(q, k, v, mask, scale, softcap)
    : [q.attention(k, v, { scale, causal, mask })];
  return [query.rank === 3 ? joinHeads(y) : y, k, v, scores[attrs.qk_matmul_output_mode]];
}

/** Turns the first pairs of each head. `x` is [batch, heads, length, depth], and the angles' tables [batch, length, pairs]. */
export function rotated(
  x: Tensor,
  cosines: Tensor,
  sines: Tensor,
  isInterleaved: boolean,
  width = 2 * cosines.shape[2],
): Tensor {
  const axis = isInterleaved ? -1 : -2;
  const [cos, sin] = [cosines, sines].map((table) =>
    sliceAlong(widened(table), 2, 0, width / 2)
      .expandDims(1)
      .expandDims(axis),
  );
  const turns = { cos, sin: concat([sin.neg(), sin], axis), axis } as const;
  if (width === x.shape[3]) return asTensor(turned(widened(x), turns), x.dtype);
  const [turning, rest] = x.split([width, -1], 3);
  return concat([asTensor(turned(widened(turning), turns), x.dtype), rest], 3);
}

const LINEAR = { q_num_heads: 0, kv_num_heads: 0, scale: 0, update_rule: 'gated_delta', chunk_size: 64 };

function linearAttention(
  [query, key, value, past, decay, beta]: readonly Tensor[],
  attrs: typeof LINEAR,
): Tensor[] {
  const rule = oneOf('update_rule', attrs.update_rule, ['linear', 'gated', 'delta', 'gated_delta']);
  const [[batch, length], heads] = [query.shape, integerOf('kv_num_heads', attrs.kv_num_heads, 1)];
  const depth = key.shape[2] / heads;
  const steps = (x: Tensor, ...shape: number[]): Tensor =>
    x.reshape([batch, length, ...shape]).swapAxes(0, 1);
  const [isGated, isDelta] = [rule.startsWith('gated'), rule.endsWith('delta')];
  if ((isGated && !decay) || (isDelta && !beta))
    throw invalid(`the rule ${rule} needs ${isGated && !decay ? 'decay' : 'beta'}`);
  const slices = [
    steps(query, heads, attrs.q_num_heads / heads, depth).mul(attrs.scale || depth ** -0.5),
    steps(key, heads, depth, 1),
    steps(value, heads, 1, value.shape[2] / heads),
    ...(isGated ? [steps(decay, heads, decay.shape[2] / heads, 1).exp()] : []),
    ...(isDelta ? [steps(beta, beta.shape[2], 1, 1)] : []),
  ];
  const turn = ([state, q, k, v, ...gates]: Tensor[]): Tensor[] => {
    const kept = isGated ? state.mul(gates[0]) : state;
    const next = kept.add(k.mul(isDelta ? v.sub(k.matMul(kept, true)).mul(gates.at(-1)!) : v));
    return [next, q.matMul(next)];
  };
  const initial =
    past ?? constant({ dtype: query.dtype, shape: [batch, heads, depth, value.shape[2] / heads] }, 0);
  const [state, outputs] = sweep(turn, [initial], slices, { length, reverse: false });
  return [outputs.swapAxes(0, 1).reshape([batch, length, sizeOf(outputs.shape.slice(2))]), state];
}

export const attentionOps: OnnxOps = {
  Attention: define([3, 7], ATTENTION, attention, { gives: ([q, , v]) => [q, q, v, q] }),
  RotaryEmbedding: define(
    [3, 4],
    { interleaved: 0, num_heads: NO_NUMBER, rotary_embedding_dim: 0 },
    ([x, cos, sin, positions], attrs) => {
      const heads = splitHeads(x, attrs.num_heads);
      const [cosines, sines] = [cos, sin].map((table) =>
        positions ? table.gather(indicesOf(positions)) : table,
      );
      const y = rotated(
        heads,
        cosines,
        sines,
        attrs.interleaved > 0,
        attrs.rotary_embedding_dim || heads.shape[3],
      );
      return x.rank === 3 ? joinHeads(y) : y;
    },
    { statistics: [1, 2] },
  ),
  LinearAttention: inFloat32(
    define([3, 6], LINEAR, linearAttention, { gives: ([q, , , state = q]) => [q, state] }),
  ),
};
