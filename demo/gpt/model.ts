// A small GPT. It gives the logits of the next character at each position.

import type * as gw from 'gradwire';
import * as nn from 'gradwire/nn';

/** How many characters it sees at once. */
export const CONTEXT = 64;

const [LAYERS, WIDTH, HEADS] = [2, 64, 4];

class Block extends nn.Module<gw.Tensor, gw.Tensor, nn.AttentionCallOptions> {
  readonly norm = nn.rmsNorm(WIDTH);
  readonly attention = nn.multiHeadAttention(WIDTH, HEADS, {
    causal: true,
    rotary: true,
    useBias: false,
  });
  readonly network = nn.sequential([
    nn.rmsNorm(WIDTH),
    nn.dense(WIDTH, 4 * WIDTH, { activation: 'relu' }),
    nn.dense(4 * WIDTH, WIDTH),
  ]);

  protected forward(x: gw.Tensor, options: nn.AttentionCallOptions): gw.Tensor {
    const mixed = x.add(this.attention.call(this.norm.call(x), options));
    return mixed.add(this.network.call(mixed));
  }
}

interface GptOptions extends nn.CallOptions {
  /** One for each block. The tokens then follow those that came before. */
  readonly caches?: nn.KeyValueCache[];
}

export class Gpt extends nn.Module<gw.Tensor, gw.Tensor, GptOptions> {
  readonly embedding: nn.Embedding;
  readonly blocks = Array.from({ length: LAYERS }, () => new Block());
  readonly norm = nn.rmsNorm(WIDTH);
  readonly head: nn.Dense;

  constructor(alphabetSize: number) {
    super();
    const initializer = nn.initializers.normal(0.5);
    this.embedding = nn.embedding(alphabetSize, WIDTH, { initializer });
    this.head = nn.dense(WIDTH, alphabetSize);
  }

  /** From [batch, length] to [batch, length, alphabetSize]. */
  protected forward(tokens: gw.Tensor, { caches }: GptOptions): gw.Tensor {
    let x = this.embedding.call(tokens);
    for (const [i, block] of this.blocks.entries()) {
      x = block.call(x, { cache: caches?.[i] });
    }
    return this.head.call(this.norm.call(x));
  }
}
