// One sequence that is being decoded: its cache, and the traced step that extends it.

import type { Device } from '../core/device.js';
import { withRecorders } from '../core/dispatch.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, keep, tidy } from '../core/tidy.js';
import type { Variable } from '../core/variable.js';
import { scalar, tensor } from '../ops/creation.js';
import type { DType } from '../protocol/dtype.js';
import { jit, type Jitted } from '../trace/jit.js';
import type { Architecture } from './architecture.js';
import { LayerCache } from './cache.js';
import type { Decoder } from './decoder.js';
import type { Linear } from './layers.js';

/** What a session needs of a language model. */
export interface Decoding {
  readonly architecture: Architecture;
  readonly model: Decoder;
  readonly lm_head: Linear;
  parameters(): Record<string, Variable>;
}

/** A prompt is read in pieces of these lengths, each of which is one trace. */
const PIECE_LENGTHS = [128, 32, 8, 1];

/** The cache doubles from this many tokens on, so that a short chat does not pay for a long context. */
const LEAST_CAPACITY = 256;

/** The longest piece that is more than half full. */
export const pieceLengthFor = (count: number): number => PIECE_LENGTHS.find((length) => 2 * count > length)!;

export class Session {
  /** The tokens whose keys and values the cache holds. */
  ids: readonly number[] = [];

  #capacity = 0;
  #caches: LayerCache[] = [];
  #step?: Jitted<[ids: Tensor, position: Tensor, last: Tensor], Tensor>;
  readonly #model: Decoding;
  readonly #dtype: DType;
  readonly #device: Device;
  /** The id of each weight's value, which any assignment changes. */
  readonly #versions: string;

  constructor(model: Decoding, dtype: DType) {
    [this.#model, this.#dtype] = [model, dtype];
    this.#device = model.lm_head.weight.handle.device;
    this.#versions = versionsOf(model);
  }

  /** Whether the weights have changed since, so that the cache no longer holds what they would give. */
  get isStale(): boolean {
    return this.#device.hasEnded || versionsOf(this.#model) !== this.#versions;
  }

  /** Runs `work` on the model's device, apart from any tape or scope of the caller's. The result belongs to the caller. */
  run(work: () => Tensor): Tensor {
    return tidy(() => keep(withRecorders([], () => onDevice(this.#device, work))));
  }

  /** Queues one piece of tokens at `position`, and gives the logits of the token after them. */
  feed(ids: readonly number[] | Tensor, position: number): Tensor {
    const [count, length] = 'shape' in ids ? [1, 1] : [ids.length, pieceLengthFor(ids.length)];
    this.reserve(position + length);
    return this.run(() => {
      // The padding leaves keys past the end, which later tokens overwrite before they see them.
      const piece =
        'shape' in ids
          ? ids.reshape([1, 1])
          : tensor([...ids, ...Array<number>(length - count).fill(0)], [1, length], 'int32');
      return this.#step!(piece, scalar(position, 'int32'), scalar(count - 1, 'int32'));
    });
  }

  /** Makes room for this many tokens. */
  reserve(length: number): void {
    if (length <= this.#capacity) return;
    const { architecture, model, lm_head } = this.#model;
    const { layers, keyHeads, headSize, contextLength } = architecture;
    const doubled = Math.max(LEAST_CAPACITY, 2 ** Math.ceil(Math.log2(length)));
    this.#capacity = Math.min(doubled, Math.max(length, contextLength + PIECE_LENGTHS[0] / 2));
    const spec = { dtype: this.#dtype, shape: [1, keyHeads, this.#capacity, headSize] };
    const caches = Array.from({ length: layers }, (_, i) => {
      const smaller = this.#caches.at(i);
      const grown = tidy(() => onDevice(this.#device, () => new LayerCache(spec, smaller)));
      smaller?.dispose();
      return grown;
    });
    this.#step?.dispose();
    this.#caches = caches;
    this.#step = jit(
      (ids: Tensor, position: Tensor, last: Tensor) => {
        const features = model.call(ids, { caches, position });
        return lm_head.call(ids.size > 1 ? features.gather(last, 1) : features).flatten();
      },
      { name: 'generate' },
    );
  }

  dispose(): void {
    dispose([this.#caches, this.#step]);
  }
}

const versionsOf = (model: Decoding): string =>
  Object.values(model.parameters())
    .map(({ handle }) => handle.id)
    .join();
