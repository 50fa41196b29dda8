import { context, withRecorders, type Call, type Recorder } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import type { Handle } from '../core/handle.js';
import { checking } from '../core/naming-errors.js';
import { leavesOf, mapLeaves, type Mirrored, type Nested } from '../core/nested.js';
import { asTensor, constant, constantLike, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { rulesOf, type PullBack } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { identity } from '../ops/identity.js';
import { checkFunction, checkSynchronous, oneOf, optionsOf } from '../protocol/arguments.js';
import { isInexact } from '../protocol/dtype.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { backward, Entry, Gradients, UNWATCHED } from './backward.js';

export interface TapeOptions {
  /** Allows more than one call of `gradient`. The tape then keeps what it saved until it is disposed. */
  readonly persistent?: boolean;
  /** Whether trainable variables are watched without being asked. The default is true. */
  readonly watchVariables?: boolean;
}

export interface GradientOptions {
  /** What each target's gradient starts as, nested as the targets are. `null`, the default, stands for ones. */
  readonly outputGradients?: Nested<TensorLike | null | undefined>;
  /** What a source gets when no target depends on it. The default is `'none'`, which is `null`. */
  readonly unconnected?: 'none' | 'zero';
}

export function tensorLeaves(name: string, nested: unknown): Tensor[] {
  return leavesOf(nested).map((leaf) => {
    if (leaf instanceof Tensor) return leaf;
    throw invalid(`${name} must be tensors, not ${show(leaf)}`);
  });
}

/** What a user's function returned, which must be one tensor. */
export function tensorResult(name: string, result: unknown): Tensor {
  if (result instanceof Tensor) return result;
  throw invalid(`${name}: the function must return a tensor, not ${show(result)}`);
}

/** Records ops, so that gradients can be taken of their results. It keeps alive what those need. */
export class GradientTape {
  readonly persistent: boolean;
  readonly #watchesVariables: boolean;
  readonly #watched = new Set<number>();
  readonly #recorder: Recorder = {
    record: (call) => this.#add(call),
    watches: (handle) => this.#watches(handle),
  };
  /** Gone once the tape is spent or disposed. */
  #entries: Entry[] | undefined = [];

  constructor(options?: TapeOptions | null) {
    const given = checking('GradientTape', () => optionsOf(options, ['persistent', 'watchVariables']));
    this.persistent = given.persistent ?? false;
    this.#watchesVariables = given.watchVariables ?? true;
  }

  /** Records the ops that depend on these tensors from now on. Only floats and complex numbers have gradients. */
  watch(tensors: Nested<Tensor>): void {
    checking('watch', () => {
      for (const { handle } of tensorLeaves('what is watched', tensors)) this.#watched.add(handle.key);
    });
  }

  /** Runs `fn`, which must not be async, and records its ops. It may be called many times. */
  record<T>(fn: () => T): T {
    checking('record', () => {
      checkFunction(fn);
      this.#open();
    });
    return checkSynchronous('record', withRecorders([...this.#otherRecorders(), this.#recorder], fn));
  }

  /** Runs `fn` without recording it on this tape. */
  pause<T>(fn: () => T): T {
    checking('pause', () => checkFunction(fn));
    return checkSynchronous('pause', withRecorders(this.#otherRecorders(), fn));
  }

  /**
   * The gradient of the sum of all the targets with respect to each source, nested as the sources are.
   * An enclosing tape records this work.
   */
  gradient<const Sources extends Nested<Tensor>>(
    target: Nested<Tensor>,
    sources: Sources,
    options: GradientOptions & { unconnected: 'zero' },
  ): Mirrored<Sources, Tensor>;
  gradient<const Sources extends Nested<Tensor>>(
    target: Nested<Tensor>,
    sources: Sources,
    options?: GradientOptions | null,
  ): Mirrored<Sources, Tensor | null>;
  gradient(target: Nested<Tensor>, sources: Nested<Tensor>, options?: GradientOptions | null): unknown {
    return tidy(() => {
      const { entries, keys, seeds, wantsZeros } = checking('gradient', () => {
        const { outputGradients, unconnected = 'none' } = optionsOf(options, [
          'outputGradients',
          'unconnected',
        ]);
        return {
          entries: [...this.#open()],
          keys: new Set(tensorLeaves('the sources', sources).map(({ handle }) => handle.key)),
          seeds: seedsOf(target, outputGradients),
          wantsZeros: oneOf('unconnected', unconnected, ['none', 'zero']) === 'zero',
        };
      });
      if (!this.persistent) this.#entries = undefined;
      const gradients = new Gradients();
      try {
        for (const [handle, seed] of seeds) if (this.#watches(handle)) gradients.add(handle.key, seed);
        backward(entries, gradients, keys, this.persistent);
        return mapLeaves(sources, (leaf) => {
          const { handle } = leaf as Tensor;
          const gradient = gradients.get(handle.key);
          // Two sources may share a gradient, but each must be a value of its own to an enclosing tape.
          return gradient
            ? onDevice(undefined, () => identity(gradient))
            : wantsZeros
              ? constantLike(handle, 0)
              : null;
        });
      } finally {
        gradients.clear();
        if (!this.persistent) for (const entry of entries) entry.release();
      }
    });
  }

  /** @internal */
  get entries(): readonly Entry[] {
    return this.#open();
  }

  /** Frees what the tape has saved. */
  dispose(): void {
    for (const entry of this.#entries ?? []) entry.release();
    this.#entries = undefined;
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #otherRecorders(): Recorder[] {
    const own = this.#recorder;
    return context.recorders.filter((recorder) => recorder !== own && !recorder.standsFor?.includes(own));
  }

  #open(): Entry[] {
    if (this.#entries) return this.#entries;
    const cause = this.persistent
      ? 'was disposed'
      : 'is spent. For a second gradient, make it with { persistent: true }';
    throw new GradwireError('FAILED_PRECONDITION', `the tape ${cause}`);
  }

  #watches({ dtype, key, variable }: Handle): boolean {
    return (
      isInexact(dtype) && (this.#watched.has(key) || (this.#watchesVariables && variable?.trainable === true))
    );
  }

  #add(call: Call): void {
    const keys = call.inputs.map((handle) => (this.#watches(handle) ? handle.key : UNWATCHED));
    if (!this.#entries || keys.every((key) => key === UNWATCHED) || rulesOf(call) === null) return;
    for (const { key } of call.outputs) this.#watched.add(key);
    this.#entries.push(new Entry(call, keys, pullBack));
  }
}

export const pullBack: PullBack = (f, inputs, dys, wanted = inputs.map(() => true)) => {
  const tape = new GradientTape({ watchVariables: false });
  try {
    // One tensor may be several of the inputs.
    const sources = inputs.map((x) => identity(x));
    tape.watch(sources.filter((_, i) => wanted[i]));
    const results = tape.record(() => tidy(() => f(sources)));
    const isUsed = (_: unknown, i: number): boolean => Boolean(results[i] && dys[i]);
    return tape.gradient(results.filter(isUsed) as Tensor[], sources, {
      outputGradients: dys.filter(isUsed),
    });
  } finally {
    tape.dispose();
  }
};

function seedsOf(targets: unknown, outputGradients: unknown): [Handle, Tensor][] {
  const count = tensorLeaves('the targets', targets).length;
  const seeds: [Handle, Tensor][] = [];
  const isListed = Array.isArray(outputGradients);
  if (
    outputGradients !== undefined &&
    Array.isArray(targets) &&
    !(isListed && outputGradients.length === targets.length)
  ) {
    throw invalid(`there are ${count} targets, so outputGradients must be an array of as many`);
  }
  // One target may have its one gradient in a list.
  const isWrapped =
    targets instanceof Tensor &&
    isListed &&
    outputGradients.length === 1 &&
    outputGradients[0] instanceof Tensor;
  const addSeed = (target: unknown, given: unknown): void => {
    const { handle, shape } = target as Tensor;
    const dtype = isInexact(handle.dtype) ? handle.dtype : 'float32';
    const seed = onDevice(handle.device, () =>
      given == null ? constant({ dtype, shape }, 1) : asTensor(given as TensorLike, dtype),
    );
    if (!sameShape(seed.shape, shape)) {
      throw invalid(`a target has shape ${show(shape)}, but its output gradient has ${show(seed.shape)}`);
    }
    seeds.push([handle, seed]);
  };
  mapLeaves(targets, addSeed, isWrapped ? outputGradients[0] : outputGradients);
  return seeds;
}
