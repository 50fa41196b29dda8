// Multi-head attention, and the cache of keys and values that lets it decode one token at a time.

import { DISPOSE } from '../../core/disposal.js';
import { checking } from '../../core/naming-errors.js';
import { asTensor, type TensorLike } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import { dispose, tidy } from '../../core/tidy.js';
import { assignAll, type Update, type Variable } from '../../core/variable.js';
import { checkedIndices } from '../../ops/checks.js';
import { variable, zeros } from '../../ops/creation.js';
import { asMask } from '../../ops/masks.js';
import { rope, type RotaryOptions } from '../../ops/rope.js';
import { oneOf, optionsOf } from '../../protocol/arguments.js';
import { DTYPE_NAMES, isFloat, type DType } from '../../protocol/dtype.js';
import { sameShape, type Shape } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import type { Initializer } from '../initializers.js';
import { Layer, type CallOptions } from '../module.js';
import { Dense } from './basic.js';
import { inputOf, sizeNamed } from './parts.js';

/** The keys and values of the tokens so far. Its length lies on the device, so a jitted call is traced only once. */
export class KeyValueCache {
  /** [batch, heads, capacity, depth]. */
  readonly keys: Variable;
  readonly values: Variable;
  /** How many tokens it holds, as an int32 scalar. */
  readonly length: Variable;

  /** @internal */
  constructor(shape: Shape, dtype: DType) {
    [this.keys, this.values, this.length] = tidy(() =>
      [zeros(shape, dtype), zeros(shape, dtype), zeros([], 'int32')].map((value) => variable(value, false)),
    );
  }

  /** @internal Gives the new length. Past the capacity that fails on the device, and nothing changes. */
  append(keys: Tensor, values: Tensor): Tensor {
    const [count, capacity] = [keys.shape[2], this.keys.shape[2]];
    if (!sameShape(keys.shape.with(2, capacity), this.keys.shape) || count > capacity)
      throw invalid(`keys of shape ${show(keys.shape)} do not fit a cache of shape ${show(this.keys.shape)}`);
    const length = checkedIndices(
      this.length.add(count),
      capacity + 1,
      'the length',
      `a cache of ${capacity} tokens`,
    );
    const begin = [0, 0, length.sub(count)];
    const extended = (held: Variable, latest: Tensor): Update => [
      held,
      held.sliceUpdate(asTensor(latest.stopGradient(), held.dtype), begin),
    ];
    assignAll([extended(this.keys, keys), extended(this.values, values), [this.length, length]]);
    return length;
  }

  /** Forgets every token. */
  reset(): void {
    this.length.assign(0);
  }

  dispose(): void {
    dispose([this.keys, this.values, this.length]);
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

export interface MultiHeadAttentionOptions {
  /** The heads of the keys and values, which groups of the queries' heads share. The default is `heads`. */
  readonly keyHeads?: number;
  /** The default is `width / heads`. */
  readonly headSize?: number;
  /** The features of a `context`. The default is `width`. */
  readonly contextWidth?: number;
  /** Hides later tokens. */
  readonly causal?: boolean;
  /** With `causal`, a token sees only this many: itself and those just before it. */
  readonly window?: number;
  /** Turns queries and keys by their positions. */
  readonly rotary?: boolean | RotaryOptions;
  /** The default is true. */
  readonly useBias?: boolean;
  readonly kernelInitializer?: Initializer;
}

export interface AttentionCallOptions extends CallOptions {
  /** [batch, length, contextWidth], to attend to in the place of the input. */
  readonly context?: TensorLike;
  /** As for the op `attention`, except that one of rank 3 is [batch, queries, keys], as in Keras. */
  readonly mask?: TensorLike;
  /** The input follows the tokens in it, and is added to them. It is for inference. */
  readonly cache?: KeyValueCache;
}

function maskOfHeads(given: TensorLike, batch: number): Tensor {
  const mask = asMask(given);
  if (mask.rank !== 3) return mask;
  if (mask.shape[0] === 1 || mask.shape[0] === batch) return mask.expandDims(1);
  throw invalid(
    `a mask of rank 3 is [batch, queries, keys], but this has shape ${show(mask.shape)} and the batch is ${batch}. ` +
      'Give a mask for each head the shape [1, heads, queries, keys]',
  );
}

export class MultiHeadAttention extends Layer<AttentionCallOptions> {
  readonly query: Dense;
  readonly key: Dense;
  readonly value: Dense;
  readonly output: Dense;
  readonly #headSize: number;
  readonly #causal: boolean;
  readonly #window: number | undefined;
  readonly #rotary: RotaryOptions | undefined;

  /** @internal */
  constructor(width: number, heads: number, options?: MultiHeadAttentionOptions | null) {
    super('multiHeadAttention');
    const names = [
      'keyHeads',
      'headSize',
      'contextWidth',
      'causal',
      'window',
      'rotary',
      'useBias',
      'kernelInitializer',
    ] as const;
    const {
      keyHeads = heads,
      headSize = width / heads,
      contextWidth = width,
      causal,
      window,
      rotary,
      ...linear
    } = optionsOf(options, names);
    if (sizeNamed('heads', heads) % sizeNamed('keyHeads', keyHeads) !== 0)
      throw invalid(`${heads} heads cannot share ${keyHeads} key heads evenly`);
    if (sizeNamed('width', width) % heads !== 0 && options?.headSize == null)
      throw invalid(`a width of ${width} cannot be split into ${heads} heads. Give a headSize`);
    if (sizeNamed('headSize', headSize) % 2 !== 0 && rotary)
      throw invalid(`rotary positions need an even headSize, not ${headSize}`);
    [this.#headSize, this.#causal, this.#window] = [headSize, Boolean(causal), window];
    this.#rotary = rotary
      ? optionsOf(rotary === true ? {} : rotary, ['base', 'interleaved', 'scaling'])
      : undefined;
    this.query = new Dense(width, heads * headSize, linear);
    this.key = new Dense(contextWidth, keyHeads * headSize, linear);
    this.value = new Dense(contextWidth, keyHeads * headSize, linear);
    this.output = new Dense(heads * headSize, width, linear);
  }

  /** An empty cache for `batch` sequences of up to `capacity` tokens, by default in the layer's dtype. It belongs to the caller. */
  newCache(batch: number, capacity: number, options?: { readonly dtype?: DType } | null): KeyValueCache {
    const { kernel } = this.key;
    return checking('newCache', () => {
      const { dtype = kernel.dtype } = optionsOf(options, ['dtype']);
      oneOf('the dtype', dtype, DTYPE_NAMES.filter(isFloat));
      const shape = [
        sizeNamed('batch', batch),
        kernel.shape[1] / this.#headSize,
        sizeNamed('capacity', capacity),
        this.#headSize,
      ];
      return onDevice(kernel.handle.device, () => new KeyValueCache(shape, dtype));
    });
  }

  /** @internal */
  override get callOptions(): readonly string[] {
    return ['training', 'context', 'mask', 'cache'];
  }

  protected forward(x: TensorLike, { context, mask, cache }: AttentionCallOptions): Tensor {
    if (cache != null && !(cache instanceof KeyValueCache))
      throw invalid(`the cache must come from newCache, not be ${show(cache)}`);
    if (cache && context != null)
      throw invalid('a cache holds the input itself, so it cannot go with a context');
    const input = inputOf(x, this.query.kernel.dtype, this.query.kernel.shape[0], 3);
    const source = inputOf(context ?? input, this.key.kernel.dtype, this.key.kernel.shape[0], 3);
    const [queries, keys] = [this.#heads(this.query, input), this.#heads(this.key, source)].map((each) =>
      this.#rotary ? rope(each, { ...this.#rotary, offset: cache?.length }) : each,
    );
    const values = this.#heads(this.value, source);
    const keyLength = cache?.append(keys, values);
    const mixed = queries.attention(cache?.keys ?? keys, cache?.values ?? values, {
      causal: this.#causal,
      window: this.#window,
      mask: mask == null ? undefined : maskOfHeads(mask, input.shape[0]),
      keyLength,
    });
    return this.output.call(
      mixed.transpose([0, 2, 1, 3]).reshape(input.shape.with(2, this.output.kernel.shape[0])),
    );
  }

  #heads(projection: Dense, x: Tensor): Tensor {
    const shape = [...x.shape.slice(0, 2), projection.kernel.shape[1] / this.#headSize, this.#headSize];
    return projection.call(x).reshape(shape).transpose([0, 2, 1, 3]);
  }
}

/** Attention over [batch, length, width], which never stores its scores. */
export const multiHeadAttention = (
  width: number,
  heads: number,
  options?: MultiHeadAttentionOptions | null,
): MultiHeadAttention => checking('multiHeadAttention', () => new MultiHeadAttention(width, heads, options));
