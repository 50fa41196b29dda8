import { withRecorders } from '../core/dispatch.js';
import { checking, checkingAsync } from '../core/naming-errors.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { onDevice, placement } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { outsideTraces } from '../core/tracing.js';
import type { Variable } from '../core/variable.js';
import { entriesOf, feedFor } from '../graph/feeds.js';
import type { Graph } from '../graph/graph.js';
import type { Output } from '../graph/node.js';
import { Plans } from '../graph/plans.js';
import { prune } from '../graph/pruning.js';
import { hasCode, quoted } from '../io/errors.js';
import { Module, type CallOptions } from '../nn/module.js';
import { equal } from '../ops/chainable.js';
import { where } from '../ops/selection.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import { isInexact, isInteger, promote, type DType } from '../protocol/dtype.js';
import { isPlainObject } from '../protocol/fields.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { passesOf } from '../trace/optimizers.js';
import { PreparedWeights } from './prepared-weights.js';
import { StageCache, StagedRun } from './stages/staged-run.js';
import { restored, shared } from './stages/values.js';

export interface ModelRunOptions {
  /** What to give in the place of the model's outputs: some of those, or any nodes of its graph, by name. */
  readonly outputs?: readonly string[];
}

export interface ModelRunAsyncOptions extends ModelRunOptions {
  /** Aborting rejects with `CANCELLED`. */
  readonly signal?: AbortSignal;
}

type Named<T> = ReadonlyMap<string, T>;

const namesOf = (named: Named<unknown>): string => [...named.keys()].map(quoted).join(', ') || 'none';

const recordOf = <T>(named: Named<T>): Readonly<Record<string, T>> =>
  Object.freeze(Object.fromEntries(named));

/**
 * Whether a tensor is converted to the input's dtype. Pixels and token ids come as int32, where Keras declares floats.
 * int32 and float32 are what ops give by default, so they also stand for the narrower dtypes.
 */
const standsFor = (given: DType, wanted: DType): boolean =>
  promote(given, wanted) === wanted ||
  (given === 'int32' && isInteger(wanted)) ||
  (given === 'float32' && isInexact(wanted));

export interface ModelParts {
  readonly inputs: Named<Output>;
  readonly outputs: Named<Output>;
  readonly variables: Named<Variable>;
  /** A zero whose computation fails if one of the model's assertions is false. */
  readonly assertions?: Output;
  /** The outputs with the shapes that the file states. Files are often wrong about those, so no run checks them. */
  readonly stated?: Named<Output>;
  /** The file's own names for the values inside the graph. */
  readonly inner?: Named<Output>;
  /** The values that depend on weights alone, and are worth keeping. */
  readonly prepared?: readonly Output[];
  readonly layers?: Named<Module<TensorLike | readonly Tensor[]>>;
}

/** One tensor, or several in the order of the model's inputs or by their names. */
export type ModelInputs = TensorLike | readonly Tensor[] | Readonly<Record<string, TensorLike>>;

/** What one run is asked for. */
interface Request {
  readonly feeds: Map<Output, Tensor>;
  readonly fetches: readonly Output[];
  /** Takes the values of the fetches. */
  finish(values: readonly Tensor[]): Record<string, Tensor>;
}

/** What `loadModel` gives. It is a module, so `fit` trains it. Each new shape of its inputs is traced once, as with `jit`. */
export class Model extends Module<ModelInputs, Tensor> {
  /** In the order in which `predict` takes them. Each has a `dtype`, and a `shape` in which -1 is any size. */
  readonly inputs: Readonly<Record<string, Output>>;
  readonly outputs: Readonly<Record<string, Output>>;
  /** Those that the outputs need. The weights of a file that does not say which were trained start as not `trainable`. */
  readonly variables: Readonly<Record<string, Variable>>;
  /** The layers of a Keras model by name, those of nested models too. Other formats have none. */
  readonly layers: Readonly<Record<string, Module<TensorLike | readonly Tensor[]>>>;

  readonly #parts: ModelParts;
  readonly #inputs: Named<Output>;
  readonly #outputs: Named<Output>;
  readonly #plans: Plans;
  readonly #prepared: PreparedWeights;
  readonly #stages = new StageCache();
  #isDisposed = false;

  /** @internal */
  constructor(
    readonly graph: Graph,
    /** The names that the option `signature` can take for this file. */
    readonly signatures: readonly string[],
    parts: ModelParts,
  ) {
    super();
    [this.#parts, this.#inputs, this.#outputs] = [parts, parts.inputs, parts.outputs];
    [this.inputs, this.outputs] = [recordOf(parts.inputs), recordOf(parts.stated ?? parts.outputs)];
    [this.variables, this.layers] = [recordOf(parts.variables), recordOf(parts.layers ?? new Map())];
    this.#plans = new Plans(graph, passesOf());
    this.#prepared = new PreparedWeights(this.#plans, parts.prepared ?? []);
  }

  /** Gives a tensor, or an object of them where the model has several outputs. */
  predict<Result extends Tensor | Record<string, Tensor> = Tensor>(...inputs: TensorLike[]): Result {
    return checking('predict', () => {
      const results = this.#run(this.#inOrder(inputs), [...this.#outputs.keys()]);
      return (this.#outputs.size === 1 ? Object.values(results)[0] : results) as Result;
    });
  }

  /** Takes its inputs by name, and gives its outputs by name. A value for an inner node takes that node's place. */
  run(
    inputs: Readonly<Record<string, TensorLike>>,
    options?: ModelRunOptions | null,
  ): Record<string, Tensor> {
    return checking('run', () => {
      const { outputs = [...this.#outputs.keys()] } = optionsOf(options, ['outputs']);
      return this.#run(entriesOf<string, TensorLike>('the inputs', inputs), listOf('outputs', outputs));
    });
  }

  /** `run` for any model, also one in which a size depends on values. A tape does not see it. */
  runAsync(
    inputs: Readonly<Record<string, TensorLike>>,
    options?: ModelRunAsyncOptions | null,
  ): Promise<Record<string, Tensor>> {
    const work = async (): Promise<Record<string, Tensor>> => {
      const { outputs = [...this.#outputs.keys()], signal } = optionsOf(options, ['outputs', 'signal']);
      const stages = new StagedRun(this.#stages, placement.device, signal);
      let request!: Request;
      const args = withRecorders([], () =>
        tidy(() => {
          request = this.#request(
            entriesOf<string, TensorLike>('the inputs', inputs),
            listOf('outputs', outputs),
          );
          return shared([...request.feeds.values()]);
        }),
      );
      const [feeds, { fetches }] = [[...request.feeds.keys()], request];
      const running = stages.run(
        { feeds, nodes: prune(new Set(feeds), fetches), fetches },
        this.graph.draws,
        args,
      );
      dispose(args);
      const values = await running;
      try {
        return onDevice(stages.device, () => tidy(() => request.finish(values.map(restored))));
      } finally {
        dispose(values);
      }
    };
    return outsideTraces('runAsync', () => checkingAsync('runAsync', work));
  }

  /** Frees its variables, its constants and its traces. */
  override dispose(): void {
    this.#isDisposed = true;
    for (const owner of [this.#plans, this.#prepared, this.#stages, this.graph]) owner.dispose();
    super.dispose();
  }

  /** @internal */
  override parts(): Iterable<readonly [string, unknown]> {
    return Object.entries(this.variables);
  }

  /** Gives the first output. */
  protected forward(x: ModelInputs, _: CallOptions): Tensor {
    return checking(
      'call',
      () => Object.values(this.#run(this.named(x), [...this.#outputs.keys()].slice(0, 1)))[0],
    );
  }

  /** @internal */
  protected named(x: ModelInputs): [string, TensorLike][] {
    if (isPlainObject(x)) return Object.entries(x as Record<string, TensorLike>);
    return this.#inOrder(Array.isArray(x) && x[0] instanceof Tensor ? x : [x as TensorLike]);
  }

  /** @internal Each value is checked against its input, and converted to that input's dtype. */
  protected feedsOf(given: readonly (readonly [string, TensorLike])[]): Map<Output, Tensor> {
    if (this.#isDisposed) throw new GradwireError('FAILED_PRECONDITION', 'the model was disposed');
    const feeds = new Map<Output, Tensor>();
    for (const [name, value] of given) {
      const input = this.#find('input', this.#inputs, name);
      if (feeds.has(input)) throw invalid(`${quoted(name)} is given twice`);
      const converts = value instanceof Tensor && standsFor(value.dtype, input.dtype);
      feeds.set(input, feedFor(input, converts ? asTensor(value, input.dtype) : value));
    }
    return feeds;
  }

  #inOrder(inputs: readonly TensorLike[]): [string, TensorLike][] {
    const names = [...this.#inputs.keys()];
    if (inputs.length === names.length) return inputs.map((value, i) => [names[i], value]);
    throw invalid(
      `the model takes ${names.length} input${names.length === 1 ? '' : 's'} (${namesOf(this.#inputs)}), not ${inputs.length}`,
    );
  }

  #find(noun: string, named: Named<Output>, name: string): Output {
    if (typeof name !== 'string') throw invalid(`each ${noun} must be a name, not ${show(name)}`);
    try {
      return named.get(name) ?? this.#parts.inner?.get(name) ?? this.graph.output(name);
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
      throw invalid(
        `${quoted(name)} is no node of the model, and no ${noun}. Its ${noun}s are ${namesOf(named)}`,
      );
    }
  }

  #request(given: readonly (readonly [string, TensorLike])[], wanted: readonly string[]): Request {
    const feeds = this.feedsOf(given);
    const results = wanted.map((name) => this.#find('output', this.#outputs, name));
    const inputs = [...this.#inputs.values()];
    // The assertions may read any input, so a run that starts from an inner node skips them.
    const assertions = inputs.every((input) => feeds.has(input)) && this.#parts.assertions;
    // A value for an inner node may take the place of a weight.
    if ([...feeds.keys()].every((feed) => inputs.includes(feed)))
      for (const [output, value] of this.#prepared.feeds) feeds.set(output, value);
    const finish: Request['finish'] = (values) => {
      const holds = assertions && equal(values.at(-1)!, 0);
      // `where` makes a result fail with the assertions. Each name gets its own tensor, even if two share a value.
      const resultOf = (x: Tensor): Tensor => (holds ? where(holds, x, x) : new Tensor(x.handle));
      return Object.fromEntries(wanted.map((name, i) => [name, resultOf(values[i])]));
    };
    return { feeds, fetches: assertions ? [...results, assertions] : results, finish };
  }

  #run(given: readonly (readonly [string, TensorLike])[], wanted: readonly string[]): Record<string, Tensor> {
    return tidy(() => {
      const { feeds, fetches, finish } = this.#request(given, wanted);
      const results = this.#plans.run(feeds, fetches, []);
      return finish(fetches.map((fetch) => results.get(fetch)!));
    });
  }
}
