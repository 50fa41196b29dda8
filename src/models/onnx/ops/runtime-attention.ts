// The attention of ONNX Runtime's domain `com.microsoft`, which optimised transformers use.

import { checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { stack } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import { sameShape } from '../../../protocol/shape.js';
import { notSupported } from '../../foreign-op.js';
import { indicesOf, numberOf } from '../../shapes/known.js';
import {
  afterPast,
  attentionInSteps,
  causalMask,
  joinHeads,
  joinMasks,
  rotated,
  splitHeads,
} from './attention.js';
import { define, NO_NUMBERS, type OnnxOps } from './definition.js';
import { writtenAt } from './indexing.js';

const MULTI_HEAD = { num_heads: 0, scale: 0, unidirectional: 0, mask_filter_value: -10_000 };

/** It is a count of keys for each example, those and then where each starts, or ones and zeros. */
function paddingBias(given: Tensor, batch: number, keys: number, hidden: number): Tensor {
  const mask = indicesOf(given);
  if (mask.rank > 1)
    return where(checkRank('the mask', mask, 2, 3).reshape([batch, 1, -1, keys]).greater(0), 0, hidden);
  if (mask.size !== batch && mask.size !== 2 * batch)
    throw notSupported(`a mask of ${mask.size} indices for a batch of ${batch}`);
  const [ends, starts = 0] = mask.reshape([-1, batch, 1, 1, 1]).unstack();
  return where(iota(keys).less(ends).logicalAnd(iota(keys).greaterEqual(starts)), 0, hidden);
}

function multiHead(
  [q, k, v]: readonly Tensor[],
  padding: Tensor | undefined,
  bias: Tensor | undefined,
  attrs: typeof MULTI_HEAD,
): Tensor {
  const mask = joinMasks([
    padding && paddingBias(padding, q.shape[0], k.shape[2], attrs.mask_filter_value),
    bias,
  ]);
  return joinHeads(
    q.attention(k, v, { scale: attrs.scale || undefined, causal: attrs.unidirectional > 0, mask }),
  );
}

function multiHeadAttention(
  [query, key, value, bias, padding, added, ...past]: readonly Tensor[],
  attrs: typeof MULTI_HEAD,
): Tensor[] {
  // With fewer than three inputs, the last is packed as [batch, length, heads, parts, depth].
  const unpacked = (x: Tensor): Tensor[] =>
    checkRank('a packed input', x, 5)
      .unstack(3)
      .map((part) => part.reshape([...x.shape.slice(0, 2), -1]));
  const parts = !key ? unpacked(query) : value ? [query, key, value] : [query, ...unpacked(key)];
  const biases = bias?.split([parts[0].shape[2], parts[0].shape[2], -1]);
  const [q, ...own] = parts.map((x, i) =>
    splitHeads(biases && x.rank === 3 ? x.add(biases[i]) : x, attrs.num_heads),
  );
  const [k, v] = own.map((x, i) => afterPast(past[i], x));
  return [multiHead([q, k, v], padding, added, attrs), k, v];
}

const PROJECTED = { ...MULTI_HEAD, qkv_hidden_sizes: NO_NUMBERS };

function projectedAttention(
  [x, weights, bias, padding, past, added]: readonly Tensor[],
  attrs: typeof PROJECTED,
): Tensor[] {
  const [q, ...own] = x
    .matMul(weights)
    .add(bias ?? 0)
    .split(attrs.qkv_hidden_sizes ?? 3, 2)
    .map((part) => splitHeads(part, attrs.num_heads));
  const [k, v] = own.map((part, i) => afterPast(past?.unstack()[i], part));
  const y = multiHead([q, k, v], padding, added, attrs);
  return sameShape(k.shape, v.shape) ? [y, stack([k, v])] : [y];
}

const GROUPED = {
  num_heads: 0,
  kv_num_heads: 0,
  scale: 0,
  softcap: 0,
  local_window_size: -1,
  do_rotary: 0,
  rotary_interleaved: 0,
  smooth_softmax: -1,
};

function groupQueryAttention(inputs: readonly Tensor[], attrs: typeof GROUPED): Tensor[] {
  const [query, key, value, pastKeys, pastValues, lastPlaces, longest, cos, sin, positions, bias] = inputs;
  const { num_heads, kv_num_heads, softcap, local_window_size: window } = attrs;
  if (attrs.smooth_softmax === 1) throw notSupported('smooth_softmax');
  const parts = key?.size
    ? [splitHeads(query, num_heads), splitHeads(key, kv_num_heads), splitHeads(value, kv_num_heads)]
    : splitHeads(query, num_heads + 2 * kv_num_heads).split([num_heads, kv_num_heads, kv_num_heads], 1);
  const [[batch, , count], total] = [parts[0].shape, numberOf('total_sequence_length', longest)];
  const room = Math.max(pastKeys?.shape[2] ?? 0, total);
  // A first prompt starts at 0, even in an example that is padded at its end.
  const starts =
    count === total
      ? constant({ dtype: 'int32', shape: [batch] }, 0)
      : indicesOf(lastPlaces)
          .reshape([batch])
          .add(1 - count);
  const places = positions ? indicesOf(positions) : starts.expandDims(1).add(iota(count));
  const [q, ownKeys] = parts
    .slice(0, 2)
    .map((x) =>
      attrs.do_rotary ? rotated(x, cos.gather(places), sin.gather(places), attrs.rotary_interleaved > 0) : x,
    );
  const [k, v] = [ownKeys, parts[2]].map((x, i) => {
    const past = [pastKeys, pastValues][i] ?? constant({ dtype: x.dtype, shape: x.shape.with(2, 0) }, 0);
    return count === room
      ? x
      : writtenAt(
          past.pad([
            [0, 0],
            [0, 0],
            [0, room - past.shape[2]],
            [0, 0],
          ]),
          x,
          starts,
          2,
        );
  });
  const [scale, mask] = [
    attrs.scale || undefined,
    bias?.pad([
      [0, 0],
      [0, 0],
      [0, 0],
      [0, room - bias.shape[3]],
    ]),
  ];
  if (softcap <= 0)
    return [
      joinHeads(
        q.attention(k, v, {
          scale,
          mask,
          causal: true,
          keyLength: starts.add(count),
          window: window > 0 ? window : undefined,
        }),
      ),
      k,
      v,
    ];
  const start = starts.reshape([batch, 1, 1, 1]);
  const masks = [
    mask,
    causalMask(count, room, start),
    window > 0 ? causalMask(count, room, start.sub(window)).logicalNot() : undefined,
  ];
  return [joinHeads(attentionInSteps(q, k, v, joinMasks(masks), scale, softcap)[0]), k, v];
}

const ROTARY = { interleaved: 0, num_heads: 0, rotary_embedding_dim: 0, scale: 1 };

function rotaryEmbedding([x, positions, cos, sin]: readonly Tensor[], attrs: typeof ROTARY): Tensor {
  if (attrs.scale !== 1) throw notSupported('a scale of the positions');
  const heads = splitHeads(x, attrs.num_heads || x.shape[2] / (2 * cos.shape[1]));
  // A single position is that of the first token.
  const places =
    positions.rank < 2
      ? indicesOf(positions).reshape([1, 1]).add(iota(heads.shape[2]))
      : indicesOf(positions);
  const y = rotated(
    heads,
    cos.gather(places),
    sin.gather(places),
    attrs.interleaved > 0,
    attrs.rotary_embedding_dim || undefined,
  );
  return x.rank === 3 ? joinHeads(y) : y;
}

export const runtimeAttentionOps: OnnxOps = {
  Attention: define([2, 6], PROJECTED, projectedAttention, { gives: ([dtype]) => [dtype, dtype] }),
  MultiHeadAttention: define([1, 8], MULTI_HEAD, multiHeadAttention, {
    gives: ([dtype]) => [dtype, dtype, dtype],
  }),
  GroupQueryAttention: define([1, 11], GROUPED, groupQueryAttention, {
    gives: ([dtype]) => [dtype, dtype, dtype],
    statistics: [7, 8],
  }),
  RotaryEmbedding: define(4, ROTARY, rotaryEmbedding, { statistics: [2, 3] }),
};
