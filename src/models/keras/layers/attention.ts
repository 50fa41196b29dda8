// Keras's attention layers.

import { iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { oneOf } from '../../../protocol/arguments.js';
import { sizeOf } from '../../../protocol/shape.js';
import { notSupported } from '../../foreign-op.js';
import { maskedSoftmax } from './activations.js';
import { define, keepingMask, unset, type Definition, type Definitions, type Parts } from './definition.js';
import { dropMask, maskOf } from './masks.js';

const causalMask = (queries: number, keys: number): Tensor =>
  iota(keys).lessEqual(iota(queries).expandDims(1));

const allOf = (masks: readonly (Tensor | undefined | false)[]): Tensor | undefined =>
  masks.reduce<Tensor | undefined>(
    (all, mask) => (mask ? (all?.logicalAnd(mask.toBool()) ?? mask.toBool()) : all),
    undefined,
  );

const HEADS = {
  num_heads: 0,
  key_dim: 0,
  value_dim: 0,
  head_dim: 0,
  num_query_heads: 0,
  num_key_value_heads: 0,
  dropout: 0,
  use_bias: true,
  output_shape: unset<unknown>(),
  attention_axes: unset<number[]>(),
  query_shape: unset<unknown>(),
  key_shape: unset<unknown>(),
  value_shape: unset<unknown>(),
};

/** A product over the first `depth` axes of the kernel. */
function projection(parts: Parts, hasBias: boolean, depth: number): (x: Tensor) => Tensor {
  const [kernel, bias] = [parts.weight('kernel'), hasBias ? parts.weight('bias') : undefined];
  return (x) => {
    const [inner, leading] = [sizeOf(kernel.shape.slice(0, depth)), x.shape.slice(0, -depth)];
    const y = x.reshape([...leading, inner]).matMul(kernel.reshape([inner, -1]));
    return (bias ? y.add(bias.flatten()) : y).reshape([...leading, ...kernel.shape.slice(depth)]);
  };
}

const multiHead = keepingMask(
  define(HEADS, ({ use_bias, dropout, attention_axes }, parts) => {
    const [toQueries, toKeys, toValues] = ['query', 'key', 'value'].map((name) =>
      projection(parts.within(`${name}_dense`, name), use_bias, 1),
    );
    const toOutput = projection(parts.within('output_dense', 'attention_output'), use_bias, 2);
    // From release 3.8 on, Keras takes the masks off this layer's inputs, so a residual sum after it has none.
    const dropsMasks =
      parts.spec.className === 'MultiHeadAttention' &&
      parts.dialect === 'Keras 3' &&
      parts.version.localeCompare('3.8', 'en', { numeric: true }) >= 0;
    return (_, { inputs, kwargs, training }) => {
      const named = kwargs as Partial<Record<string, Tensor>>;
      const [
        query = named.query!,
        value = named.value!,
        key = named.key ?? value,
        given = named.attention_mask,
      ] = inputs;
      if (attention_axes && attention_axes.length !== query.rank - 2)
        throw notSupported('attention over only some of the axes');
      const [q, k, v] = [toQueries(query), toKeys(key), toValues(value)].map((x) =>
        x.reshape([x.shape[0], sizeOf(x.shape.slice(1, -2)), ...x.shape.slice(-2)]).swapAxes(1, 2),
      );
      const [queries, keys] = [q.shape[2], k.shape[2]];
      const mask = allOf([
        (named.query_mask ?? maskOf(query))?.reshape([-1, 1, queries, 1]),
        ...[
          named.value_mask ?? maskOf(value),
          named.key_mask ?? (key === value ? undefined : maskOf(key)),
        ].map((each) => each?.reshape([-1, 1, 1, keys])),
        given && (given.rank === 3 ? given.expandDims(1) : given),
        kwargs.use_causal_mask === true && causalMask(queries, keys),
      ]);
      if (dropsMasks) [query, value, key].forEach(dropMask);
      const finish = (y: Tensor): Tensor =>
        toOutput(y.swapAxes(1, 2).reshape([...query.shape.slice(0, -1), y.shape[1], y.shape[3]]));
      const perHead = (x: Tensor): Tensor => x.repeat(q.shape[1] / k.shape[1], 1);
      if (!kwargs.return_attention_scores && !(training && dropout > 0)) {
        const y = q.attention(k, v, { mask });
        // Where a query sees no key, Keras's fused path gives the mean of the values, and its other path zeros.
        const averages = mask && dropout === 0 && query.rank === 3;
        return finish(averages ? y.where(mask.any(-1, true), perHead(v.mean(2, true))) : y);
      }
      const weights = maskedSoftmax(q.matMul(perHead(k), false, true).mul(q.shape[3] ** -0.5), -1, mask);
      const y = finish((training ? weights.dropout(dropout) : weights).matMul(perHead(v)));
      return kwargs.return_attention_scores ? [y, weights] : y;
    };
  }),
);

const SINGLE = { use_scale: false, score_mode: 'dot', dropout: 0 };

const pairSums = (q: Tensor, k: Tensor): Tensor => q.expandDims(-2).add(k.expandDims(-3));

/** Its inputs are the queries, the values, and the keys if those are others. */
const singleHead = (
  scoring: (config: typeof SINGLE, parts: Parts) => (q: Tensor, k: Tensor) => Tensor,
): Definition =>
  keepingMask(
    define(SINGLE, (config, parts) => {
      const scoresOf = scoring(config, parts);
      return (_, { inputs: [q, v, k = v], kwargs, training }) => {
        const [ofQueries, ofValues] = [q, v].map(
          (x, i) => (kwargs.mask as Tensor[] | undefined)?.[i] ?? maskOf(x),
        );
        const scores = scoresOf(q, k);
        const mask = allOf([
          ofValues?.expandDims(-2),
          kwargs.use_causal_mask === true && causalMask(q.shape.at(-2)!, k.shape.at(-2)!),
        ]);
        const all = (mask ? scores.where(mask, scores.sub(1e9)) : scores).softmax();
        const weights = training ? all.dropout(config.dropout) : all;
        const y = ofQueries ? weights.matMul(v).where(ofQueries.expandDims(-1), 0) : weights.matMul(v);
        return kwargs.return_attention_scores ? [y, weights] : y;
      };
    }),
  );

export const attentionLayers: Definitions = {
  MultiHeadAttention: multiHead,
  GroupQueryAttention: multiHead,
  GroupedQueryAttention: multiHead,
  Attention: singleHead(({ use_scale, score_mode }, parts) => {
    const scale = use_scale ? parts.weight('scale') : 1;
    if (oneOf('score_mode', score_mode, ['dot', 'concat']) === 'dot')
      return (q, k) => q.matMul(k, false, true).mul(scale);
    const weight = parts.weight('concat_score_weight');
    return (q, k) => pairSums(q, k).mul(scale).tanh().sum(-1).mul(weight);
  }),
  AdditiveAttention: singleHead(({ use_scale }, parts) => {
    const scale = use_scale ? parts.weight('scale') : 1;
    return (q, k) => pairSums(q, k).tanh().mul(scale).sum(-1);
  }),
};
