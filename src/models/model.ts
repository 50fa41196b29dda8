import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import type { Variable } from '../core/variable.js';
import { entriesOf, feedFor } from '../graph/feeds.js';
import type { Graph } from '../graph/graph.js';
import type { Output } from '../graph/node.js';
import { Plans } from '../graph/plans.js';
import { hasCode, quoted } from '../io/errors.js';
import { equal } from '../ops/chainable.js';
import { where } from '../ops/selection.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import { isInexact, isInteger, promote, type DType } from '../protocol/dtype.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { passesOf } from '../trace/optimizers.js';

export interface ModelRunOptions {
  /** What to give in the place of the model's outputs: some of those, or any nodes of its graph, by name. */
  readonly outputs?: readonly string[];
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

/** What `loadModel` gives. Each new shape of its inputs is traced once, as with `jit`. */
export class Model {
  /** In the order in which `predict` takes them. Each has a `dtype`, and a `shape` in which -1 is any size. */
  readonly inputs: Readonly<Record<string, Output>>;
  readonly outputs: Readonly<Record<string, Output>>;
  /** Those that the outputs need. The weights of a frozen graph or a TensorFlow.js model start as not `trainable`. */
  readonly variables: Readonly<Record<string, Variable>>;

  readonly #inputs: Named<Output>;
  readonly #outputs: Named<Output>;
  /** A zero whose computation fails if one of the model's assertions is false. */
  readonly #assertions: Output | undefined;
  readonly #plans: Plans;
  #isDisposed = false;

  /** @internal */
  constructor(
    readonly graph: Graph,
    /** The names that the option `signature` can take for this file. */
    readonly signatures: readonly string[],
    parts: { inputs: Named<Output>; outputs: Named<Output>; variables: Named<Variable>; assertions?: Output },
  ) {
    [this.#inputs, this.#outputs] = [parts.inputs, parts.outputs];
    [this.inputs, this.outputs] = [recordOf(parts.inputs), recordOf(parts.outputs)];
    this.#assertions = parts.assertions;
    this.variables = recordOf(parts.variables);
    this.#plans = new Plans(graph, passesOf());
  }

  /** Gives a tensor, or an object of them where the model has several outputs. */
  predict<Result extends Tensor | Record<string, Tensor> = Tensor>(...inputs: TensorLike[]): Result {
    return checking('predict', () => {
      const names = [...this.#inputs.keys()];
      if (inputs.length !== names.length)
        throw invalid(
          `the model takes ${names.length} input${names.length === 1 ? '' : 's'} (${namesOf(this.#inputs)}), not ${inputs.length}`,
        );
      const results = this.#run(
        inputs.map((value, i) => [names[i], value]),
        [...this.#outputs.keys()],
      );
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

  /** Frees its variables, its constants and its traces. */
  dispose(): void {
    this.#isDisposed = true;
    this.#plans.dispose();
    this.graph.dispose();
    for (const variable of Object.values(this.variables)) variable.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #find(noun: string, named: Named<Output>, name: string): Output {
    if (typeof name !== 'string') throw invalid(`each ${noun} must be a name, not ${show(name)}`);
    try {
      return named.get(name) ?? this.graph.output(name);
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
      throw invalid(
        `${quoted(name)} is no node of the model, and no ${noun}. Its ${noun}s are ${namesOf(named)}`,
      );
    }
  }

  #run(given: readonly (readonly [string, TensorLike])[], wanted: readonly string[]): Record<string, Tensor> {
    if (this.#isDisposed) throw new GradwireError('FAILED_PRECONDITION', 'the model was disposed');
    return tidy(() => {
      const feeds = new Map<Output, Tensor>();
      for (const [name, value] of given) {
        const input = this.#find('input', this.#inputs, name);
        if (feeds.has(input)) throw invalid(`${quoted(name)} is given twice`);
        const converts = value instanceof Tensor && standsFor(value.dtype, input.dtype);
        feeds.set(input, feedFor(input, converts ? asTensor(value, input.dtype) : value));
      }
      const fetches = wanted.map((name) => this.#find('output', this.#outputs, name));
      // The assertions may read any input, so a run that starts from an inner node skips them.
      const assertions = [...this.#inputs.values()].every((input) => feeds.has(input)) && this.#assertions;
      const results = this.#plans.run(feeds, assertions ? [...fetches, assertions] : fetches, []);
      const holds = assertions && equal(results.get(assertions)!, 0);
      // `where` makes a result fail with the assertions. Each name gets its own tensor, even if two share a value.
      const resultOf = (x: Tensor): Tensor => (holds ? where(holds, x, x) : new Tensor(x.handle));
      return Object.fromEntries(wanted.map((name, i) => [name, resultOf(results.get(fetches[i])!)]));
    });
  }
}
