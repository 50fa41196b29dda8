// Samples text on the device. The caches keep the keys and values of the
// tokens so far, so each new token costs the work of one position.

import * as gw from 'gradwire';
import type * as nn from 'gradwire/nn';
import { CONTEXT, type Gpt } from './model.js';

/** Full caches start again from so many of the latest tokens. */
const KEPT = CONTEXT / 2;

export class Writer {
  readonly #caches: nn.KeyValueCache[];
  readonly #next: gw.Jitted<[tokens: gw.Tensor, heat: gw.Tensor], gw.Tensor>;

  constructor(model: Gpt) {
    const caches = model.blocks.map(({ attention }) => attention.newCache(1, CONTEXT));
    this.#caches = caches;
    this.#next = gw.jit((tokens: gw.Tensor, heat: gw.Tensor) => {
      const logits = model.call(tokens, { caches });
      const last = logits.slice([0, tokens.size - 1]).reshape([1, -1]);
      return gw.multinomial(last.div(heat), 1);
    });
  }

  /** Continues a prompt of at least one token, a stretch at a time. */
  async *write(prompt: number[], count: number, temperature: number): AsyncGenerator<number[]> {
    let recent = prompt.slice(-KEPT);
    while (count > 0) {
      const length = Math.min(count, CONTEXT - recent.length + 1);
      const stretch = await gw.read(() => this.#sample(recent, length, temperature));
      recent = [...recent, ...stretch].slice(-KEPT);
      count -= length;
      yield [...stretch];
    }
  }

  /** Each token feeds the next step without leaving the device. */
  #sample(start: number[], length: number, temperature: number): gw.Tensor {
    for (const cache of this.#caches) cache.reset();
    // As a tensor, a new temperature needs no new trace.
    const heat = gw.scalar(Math.max(temperature, 1e-4));
    let tokens = gw.tensor([start], null, 'int32');
    const sampled = Array.from({ length }, () => (tokens = this.#next(tokens, heat)));
    return gw.concat(sampled, 1);
  }

  dispose(): void {
    this.#next.dispose();
    for (const cache of this.#caches) cache.dispose();
  }
}
