// The decoder of Llama, Mistral, Qwen2 and Qwen3. Its fields are named as in transformers, so its paths are those of
// Hugging Face's files and of PEFT's adapters.

import { recompute } from '../autodiff/recompute.js';
import { iota, widened } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import { Module, type CallOptions } from '../nn/module.js';
import { concat } from '../ops/joining.js';
import { turned, turnedPairs, turnsAt, type Turns } from '../ops/rope.js';
import type { Architecture } from './architecture.js';
import type { LayerCache } from './cache.js';
import { below, Linear, RmsNorm, type Weights } from './layers.js';
import { gatedProduct, joinedProducts } from './normed-products.js';

interface LayerOptions extends CallOptions {
  readonly turns: Turns;
  readonly cache?: LayerCache;
  /** How many tokens the cache holds before these. */
  readonly position?: Tensor;
}

class DecoderLayer extends Module<Tensor, Tensor, LayerOptions> {
  readonly input_layernorm: RmsNorm;
  readonly self_attn: Record<'q_proj' | 'k_proj' | 'v_proj' | 'o_proj', Linear> &
    Partial<Record<'q_norm' | 'k_norm', RmsNorm>>;
  readonly post_attention_layernorm: RmsNorm;
  readonly mlp: Record<'gate_proj' | 'up_proj' | 'down_proj', Linear>;
  readonly #architecture: Architecture;
  readonly #window: number | undefined;

  constructor(architecture: Architecture, index: number, weights: Weights) {
    super();
    const linear = (path: string): Linear => new Linear(below(weights, path));
    const norm = (path: string): RmsNorm => new RmsNorm(below(weights, path), architecture.epsilon);
    [this.#architecture, this.#window] = [architecture, architecture.windowOf(index)];
    this.input_layernorm = norm('input_layernorm');
    this.self_attn = {
      q_proj: linear('self_attn.q_proj'),
      k_proj: linear('self_attn.k_proj'),
      v_proj: linear('self_attn.v_proj'),
      o_proj: linear('self_attn.o_proj'),
      ...(architecture.normalizesHeads && {
        q_norm: norm('self_attn.q_norm'),
        k_norm: norm('self_attn.k_norm'),
      }),
    };
    this.post_attention_layernorm = norm('post_attention_layernorm');
    this.mlp = {
      gate_proj: linear('mlp.gate_proj'),
      up_proj: linear('mlp.up_proj'),
      down_proj: linear('mlp.down_proj'),
    };
  }

  protected forward(x: Tensor, { training, turns, cache, position }: LayerOptions): Tensor {
    const [queries, keys, values] = this.#heads(x, { training });
    const seen = cache?.extended(turnedPairs(keys, turns), values, position!) ?? {
      keys: turned(keys, turns),
      values,
      keyLength: undefined,
    };
    const mixed = turned(queries, turns).attention(seen.keys, seen.values, {
      causal: true,
      window: this.#window,
      keyLength: seen.keyLength,
    });
    const attended = x.add(
      this.self_attn.o_proj.call(mixed.transpose([0, 2, 1, 3]).reshape(x.shape.with(2, -1)), { training }),
    );

    const { gate_proj, up_proj, down_proj } = this.mlp;
    const gated = gatedProduct(attended, this.post_attention_layernorm, gate_proj, up_proj, { training });
    return attended.add(down_proj.call(gated, { training }));
  }

  /** The queries, the keys and the values, each as [batch, heads, tokens, size]. */
  #heads(x: Tensor, options: CallOptions): Tensor[] {
    const { heads, keyHeads, headSize, epsilon } = this.#architecture;
    const { q_proj, k_proj, v_proj, q_norm, k_norm } = this.self_attn;
    const [layers, counts] = [
      [q_proj, k_proj, v_proj],
      [heads, keyHeads, keyHeads],
    ];
    const products = joinedProducts(x, this.input_layernorm, layers, options).reshape([
      x.shape[0],
      x.shape[1],
      heads + 2 * keyHeads,
      headSize,
    ]);
    const parts = products
      .split(counts, 2)
      .map((part, i) => (layers[i].bias ? part.add(layers[i].bias.reshape([-1, headSize])) : part));
    if (q_norm && k_norm) {
      // One kernel normalises all heads, those of the values for nothing, where the queries and the keys alone would take three.
      const all = layers.some(({ bias }) => bias) ? concat(parts, 2) : products;
      const [queries, keys] = all.rmsNorm(1, { epsilon }).split(counts, 2);
      [parts[0], parts[1]] = [queries.mul(q_norm.weight), keys.mul(k_norm.weight)];
    }
    return parts.map((part) => part.transpose([0, 2, 1, 3]));
  }
}

export interface DecoderOptions extends CallOptions {
  /** One for each layer. The tokens follow the first `position` in them, and are added. */
  readonly caches?: readonly LayerCache[];
  readonly position?: Tensor;
  /** Has a tape keep only the input of each layer. */
  readonly recomputes?: boolean;
}

/** Turns ids of shape [batch, tokens] into features. */
export class Decoder extends Module<Tensor, Tensor, DecoderOptions> {
  readonly embed_tokens: { readonly weight: Variable };
  readonly layers: readonly Module<Tensor, Tensor, LayerOptions>[];
  readonly norm: RmsNorm;
  readonly #architecture: Architecture;

  /** @internal */
  constructor(architecture: Architecture, weights: Weights) {
    super();
    this.#architecture = architecture;
    this.embed_tokens = { weight: weights('embed_tokens.weight')! };
    this.layers = Array.from(
      { length: architecture.layers },
      (_, i) => new DecoderLayer(architecture, i, below(weights, `layers.${i}`)),
    );
    this.norm = new RmsNorm(below(weights, 'norm'), architecture.epsilon);
  }

  protected forward(ids: Tensor, { training, caches, position, recomputes }: DecoderOptions): Tensor {
    // Activations are float32 whatever the weights are, because some models overflow float16.
    let x = widened(this.embed_tokens.weight.gather(ids));
    const turns = turnsAt(iota(ids.shape[1]).add(position ?? 0), this.#architecture.rope);
    for (const [i, layer] of this.layers.entries()) {
      const run = (input: Tensor): Tensor =>
        layer.call(input, { training, turns, cache: caches?.[i], position });
      const before = x;
      x = (recomputes ? recompute(run) : run)(before);
      before.dispose();
    }
    return this.norm.call(x);
  }
}
