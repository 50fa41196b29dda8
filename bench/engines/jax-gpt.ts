// The small GPT in jax-js. Each function uses up its arguments.

import * as jax from '@jax-js/jax';
import { nn, numpy as np } from '@jax-js/jax';
import { GPT, WEIGHTS_IN_BLOCK } from '../workloads/gpt.js';
import { EPSILON } from '../workloads/rows.js';

const { layers, width, heads, tokens } = GPT;

export const CACHE_SHAPE = [1, tokens, heads, width / heads];

/** Gives the attention of a block from its queries, keys and values, which are [batch, length, heads, depth]. */
type Attend = (block: number, q: np.Array, k: np.Array, v: np.Array) => np.Array;

const norm = (x: np.Array, scale: np.Array, offset: np.Array): np.Array =>
  nn.standardize(x, -1, { epsilon: EPSILON }).mul(scale).add(offset);

/** Takes the embedded tokens as [batch, length, width], and gives a row of logits for each. */
function logitsOf(embedded: np.Array, weights: np.Array[], attend: Attend): np.Array {
  const split = [...embedded.shape.slice(0, 2), heads, width / heads];
  let x = embedded.reshape([-1, width]);
  for (let block = 0; block < layers; block++) {
    const [g1, b1, wq, wk, wv, wo, g2, b2, w3, b3, w4, b4] = weights.slice(block * WEIGHTS_IN_BLOCK);
    const h = norm(x.ref, g1, b1);
    const [q, k, v] = [np.dot(h.ref, wq), np.dot(h.ref, wk), np.dot(h, wv)].map((each) =>
      each.reshape(split),
    );
    x = x.add(np.dot(attend(block, q, k, v).reshape([-1, width]), wo));
    const hidden = nn.gelu(np.dot(norm(x.ref, g2, b2), w3).add(b3), { approximate: true });
    x = x.add(np.dot(hidden, w4).add(b4));
  }
  const [scale, offset, kernel, bias] = weights.slice(layers * WEIGHTS_IN_BLOCK);
  return np.dot(norm(x, scale, offset), kernel).add(bias);
}

export function gpt(ids: np.Array, [ofToken, ofPosition, ...rest]: np.Array[]): np.Array {
  const embedded = np.take(ofToken, ids, 0).add(ofPosition);
  return logitsOf(embedded, rest, (_, q, k, v) => nn.dotProductAttention(q, k, v, { isCausal: true }));
}

/** Gives the next token, the next position and the new caches. It has no update in place, so each cache is rewritten. */
export function nextToken(
  token: np.Array,
  position: np.Array,
  caches: np.Array[],
  weights: np.Array[],
): np.Array[] {
  const [ofToken, ofPosition, ...rest] = weights;
  const embedded = np.take(ofToken, token, 0).add(np.take(ofPosition, position.ref, 0));
  const places = np.arange(tokens);
  const [isNew, isSeen] = [
    places.ref.equal(position.ref).reshape([1, tokens, 1, 1]),
    places.lessEqual(position.ref),
  ];
  const written: np.Array[] = [];
  const logits = logitsOf(embedded, rest, (block, q, k, v) => {
    const [keys, values] = [k, v].map((latest, i) => np.where(isNew.ref, latest, caches[2 * block + i]));
    written.push(keys.ref, values.ref);
    return nn.dotProductAttention(q, keys, values, { mask: isSeen.ref.reshape([1, 1, 1, tokens]) });
  });
  jax.tree.dispose([isNew, isSeen]);
  return [np.argmax(logits, -1).reshape([1, 1]), position.add(1), ...written];
}
