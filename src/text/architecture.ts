// What sets one decoder apart from another, whichever kind of file describes it.

import type { Frequencies } from '../ops/rope-scaling.js';
import type { Shape } from '../protocol/shape.js';

export interface Architecture {
  /** As its file calls it, such as `'llama'` or `'qwen3'`. */
  readonly name: string;
  readonly layers: number;
  readonly width: number;
  readonly feedForwardWidth: number;
  readonly heads: number;
  readonly keyHeads: number;
  readonly headSize: number;
  readonly vocabulary: number;
  /** The most tokens that a prompt and its reply may have together. */
  readonly contextLength: number;
  /** @internal */
  readonly epsilon: number;
  /** @internal */
  readonly rope: Frequencies;
  /** @internal How many tokens a layer sees, if that is not all. */
  windowOf(layer: number): number | undefined;
  /** @internal The projections that have a bias, such as `q_proj`. */
  readonly biased: readonly string[];
  /** @internal Whether each head of the queries and keys is normalised, as in Qwen3. */
  readonly normalizesHeads: boolean;
  /** @internal Whether the embeddings are also the weights of the logits. */
  readonly isTied: boolean;
}

export const ATTENTION_PROJECTIONS = ['q_proj', 'k_proj', 'v_proj', 'o_proj'];
export const FEED_FORWARD_PROJECTIONS = ['gate_proj', 'up_proj', 'down_proj'];

/** Every weight, by the name that transformers gives it. */
export function* weightShapes(architecture: Architecture): Iterable<readonly [string, Shape]> {
  const { width, feedForwardWidth, headSize, vocabulary } = architecture;
  const [queries, keys] = [architecture.heads * headSize, architecture.keyHeads * headSize];
  const ofLayer = {
    input_layernorm: [width],
    'self_attn.q_proj': [queries, width],
    'self_attn.k_proj': [keys, width],
    'self_attn.v_proj': [keys, width],
    'self_attn.o_proj': [width, queries],
    ...(architecture.normalizesHeads && { 'self_attn.q_norm': [headSize], 'self_attn.k_norm': [headSize] }),
    post_attention_layernorm: [width],
    'mlp.gate_proj': [feedForwardWidth, width],
    'mlp.up_proj': [feedForwardWidth, width],
    'mlp.down_proj': [width, feedForwardWidth],
  };
  yield ['model.embed_tokens.weight', [vocabulary, width]];
  for (let layer = 0; layer < architecture.layers; layer++) {
    for (const [path, shape] of Object.entries(ofLayer)) {
      yield [`model.layers.${layer}.${path}.weight`, shape];
      if (architecture.biased.includes(path.split('.')[1]))
        yield [`model.layers.${layer}.${path}.bias`, shape.slice(0, 1)];
    }
  }
  yield ['model.norm.weight', [width]];
  if (!architecture.isTied) yield ['lm_head.weight', [vocabulary, width]];
}
