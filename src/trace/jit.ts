// jit: traces a function once for each signature, and keeps the traces.

import type { Device } from '../core/device.js';
import { brought, deviceFor } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import type { Handle } from '../core/handle.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import { asTensor } from '../core/operands.js';
import { placement } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { tracing } from '../core/tracing.js';
import { isTyped, type TypedArray } from '../core/values.js';
import { checkFunction, integerOf, listOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { watchingFields } from './fields.js';
import { identityOf, Nesting } from './nesting.js';
import { passesOf, type PassOptions } from './optimizers.js';
import type { Passes } from './passes.js';
import { isInput, TracedFunction } from './traced-function.js';
import { runUnderTape } from './under-tape.js';

export interface JitOptions {
  /** Starts its error messages and warnings. The default is the function's own name. */
  readonly name?: string;
  /** How many traces it keeps. Past that, the one that has been unused longest is freed. The default is 32. */
  readonly maxTraces?: number;
  /** `false` switches the optimizer off, and an object the passes that it names. */
  readonly passes?: PassOptions;
}

/** A jitted function also takes a typed array where the function takes a tensor. */
export type JitArguments<Args extends unknown[]> = {
  [I in keyof Args]: Tensor extends Args[I] ? Args[I] | TypedArray : Args[I];
};

export interface CompileOptions {
  /** Is told how many of the kernels are ready, from the start until all are. */
  readonly onProgress?: (progress: { done: number; total: number }) => void;
  /** The object that a jitted method will be called on. */
  readonly thisArg?: unknown;
}

export interface Jitted<Args extends unknown[], Result> {
  (...args: JitArguments<Args>): Result;
  /** How many times the function has been traced. */
  readonly traceCount: number;
  /** Traces it for these arguments and compiles its kernels, without running it. Zeros of the right shapes take no memory. */
  compile(args: JitArguments<Args>, options?: CompileOptions | null): Promise<void>;
  /** Frees its traces, and what only they keep alive. A later call traces again. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** It keeps retracing if this many of its last calls did. */
const RETRACING = { traces: 8, calls: 12 };
const SHOWN_CHARACTERS = 200;

function describe(leaf: unknown): string {
  if (isTyped(leaf)) return `${(leaf as Float32Array)[Symbol.toStringTag]}(${leaf.length})`;
  if (!isInput(leaf)) return identityOf(leaf);
  const { dtype, shape, device, quantization } = leaf.handle;
  return `${quantization ?? dtype}[${shape.join()}]@${identityOf(device)}`;
}

export class TraceCache {
  traceCount = 0;
  mayWarn = true;
  readonly name: string;

  readonly #maxTraces: number;
  readonly #passes: Passes;
  /** An arrow function cannot see what it is called on, so that is no part of its signature. */
  readonly #isArrow: boolean;
  /** Least recently used first. */
  readonly #traces = new Map<string, TracedFunction>();
  /** The last call, if it had only tensors. A loop repeats it, and then needs no signature. */
  #last?: {
    traced: TracedFunction;
    self: unknown;
    device: Device;
    specs: Pick<Handle, 'dtype' | 'shape' | 'device' | 'quantization'>[];
  };
  #calls = 0;
  #tracedAt: number[] = [];
  #lastSignature = '';
  readonly #f: (...args: never) => unknown;

  constructor(f: (...args: never) => unknown, options: JitOptions | null | undefined) {
    this.#f = f;
    checkFunction(f);
    this.#isArrow = /^(\(|[\w$]+\s*=>)/.test(String(f));
    const {
      name = f.name || 'the jitted function',
      maxTraces = 32,
      passes,
    } = optionsOf(options, ['name', 'maxTraces', 'passes']);
    [this.name, this.#maxTraces, this.#passes] = [
      String(name),
      integerOf('maxTraces', maxTraces, 1),
      passesOf(passes),
    ];
  }

  /** The trace for these arguments, and their tensors. Those are left to the caller's scope. */
  traceFor(self: unknown, args: readonly unknown[]): [TracedFunction, Tensor[]] {
    this.#calls++;
    const repeated = checking(this.name, () => this.#repeated(self, args));
    if (repeated) return [repeated, args as Tensor[]];
    const [nesting, inputs] = checking(this.name, () => {
      const nested = new Nesting(args, describe);
      const given = nested.leaves.filter((leaf) => isInput(leaf) || isTyped(leaf));
      const { device } = placement;
      const tensors = labelled(this.name, () =>
        given.map((leaf) => (device ? brought(asTensor(leaf), device) : asTensor(leaf))),
      );
      return [nested, tensors] as const;
    });
    const key = `${nesting.text} ${this.#isArrow || identityOf(self)} ${placement.device ? 'on' : ''} ${identityOf(deviceFor([]))}`;
    let traced = this.#traces.get(key);
    this.#traces.delete(key);
    this.#last = undefined;
    if (traced?.isStale) traced = void traced.dispose();
    if (!traced) {
      const call = (parameters: Tensor[]): unknown => {
        let next = 0;
        const leaves = nesting.leaves.map((leaf) =>
          isInput(leaf) || isTyped(leaf) ? parameters[next++] : leaf,
        );
        return watchingFields(tracing.current!, [this.#isArrow || self, ...leaves], () =>
          Reflect.apply(this.#f, self, nesting.with(leaves) as unknown[]),
        );
      };
      traced = new TracedFunction(call, inputs, {
        name: this.name,
        mayCreateVariables: this.traceCount === 0,
        passes: this.#passes,
      });
      this.#count(nesting.text);
    }
    this.#traces.set(key, traced);
    if (this.#traces.size > this.#maxTraces) {
      const [[oldest, unused]] = this.#traces;
      this.#traces.delete(oldest);
      unused.dispose();
    }
    const isPlain = !placement.device && args.every(isInput);
    const specs = inputs.map(({ handle: { dtype, shape, device, quantization } }) => ({
      dtype,
      shape,
      device,
      quantization,
    }));
    this.#last = isPlain ? { traced, self, device: deviceFor([]), specs } : undefined;
    return [traced, inputs];
  }

  dispose(): void {
    this.#last = undefined;
    for (const traced of this.#traces.values()) traced.dispose();
    this.#traces.clear();
  }

  #repeated(self: unknown, args: readonly unknown[]): TracedFunction | undefined {
    const last = this.#last;
    if (!last || last.self !== self || last.specs.length !== args.length || placement.device)
      return undefined;
    for (const [i, { dtype, shape, device, quantization }] of last.specs.entries()) {
      const arg = args[i];
      if (
        !isInput(arg) ||
        arg.dtype !== dtype ||
        arg.quantization !== quantization ||
        !sameShape(arg.shape, shape) ||
        arg.handle.device !== device
      )
        return undefined;
    }
    return last.device === deviceFor([]) && !last.traced.isStale ? last.traced : undefined;
  }

  #count(text: string): void {
    this.traceCount++;
    const [before, signature] = [this.#lastSignature, text.replace(/@#\d+/g, '').slice(0, SHOWN_CHARACTERS)];
    this.#lastSignature = signature;
    this.#tracedAt = [...this.#tracedAt.filter((call) => call > this.#calls - RETRACING.calls), this.#calls];
    if (!this.mayWarn || this.#tracedAt.length < RETRACING.traces) return;
    this.mayWarn = false;
    console.warn(
      `Gradwire: ${this.name} keeps being traced again, last for ${before} and now for ${signature}. ` +
        'Each new shape, number or object is a new trace, and so is a change to a field that it reads. ' +
        'Pass what changes as a tensor, and pad to a few shapes.',
    );
  }
}

/** The cache behind each jitted function. */
export const caches = new WeakMap<object, TraceCache>();

/**
 * The same function, traced once for each signature and then run as one message. Tensors and typed arrays are inputs,
 * variables go by reference, and every other argument is a constant and part of the signature.
 */
export function jit<Args extends unknown[], Result>(
  f: (...args: Args) => Result,
  options?: JitOptions | null,
): Jitted<Args, Result> {
  const cache = checking('jit', () => new TraceCache(f, options));
  const dispose = (): void => cache.dispose();
  function jitted(this: unknown, ...args: unknown[]): unknown {
    return tidy(() => {
      const [traced, inputs] = cache.traceFor(this, args);
      return traced.resultOf(runUnderTape(traced, inputs) ?? traced.tensorsFor(inputs));
    });
  }
  async function compile(args: unknown[], given?: CompileOptions | null): Promise<void> {
    const { onProgress, thisArg } = checking('compile', () => {
      listOf('the arguments', args);
      const checked = optionsOf(given, ['onProgress', 'thisArg']);
      if (checked.onProgress) checkFunction(checked.onProgress);
      return checked;
    });
    let traced!: TracedFunction;
    tidy(() => void ([traced] = cache.traceFor(thisArg, args)));
    await traced.compile(onProgress);
  }
  caches.set(jitted, cache);
  Object.defineProperties(jitted, { name: { value: f.name }, traceCount: { get: () => cache.traceCount } });
  return Object.assign(jitted, { compile, dispose, [DISPOSE]: dispose }) as unknown as Jitted<Args, Result>;
}
