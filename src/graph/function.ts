import { withRules } from '../autodiff/custom-grad.js';
import { reserveDraws } from '../core/draws.js';
import { checking } from '../core/naming-errors.js';
import { constant, type TensorLike } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { jit } from '../trace/jit.js';
import { DEEPEST } from './attributes.js';
import { evaluate, type Program } from './evaluate.js';
import { feedFor } from './feeds.js';
import { traceFunction } from './from-trace.js';
import type { Graph } from './graph.js';
import { quoted } from './names.js';
import { describe, type Output } from './node.js';
import type { Effects } from './ops/definition.js';
import { checkSpecs } from './partial-shape.js';
import type { Executable } from './plans.js';

/** How deep calls nest in what calls these functions. */
export function depthAround(...functions: GraphFunction[]): number {
  const depth = 1 + Math.max(...functions.map(({ effects }) => effects.depth));
  if (depth > DEEPEST) throw invalid(`functions call each other more than ${DEEPEST} deep`);
  return depth;
}

/** A function whose body is a graph. It can be called, differentiated, stored, and used as an op in other graphs. */
export class GraphFunction {
  /** @internal The nodes that the graph had when the function was made. */
  readonly program: Program;
  /** @internal */
  effects: Required<Effects>;

  readonly #executable: Executable;
  #gradient: GraphFunction | undefined;
  #isSealed = false;

  /** @internal */
  constructor(
    readonly name: string,
    /** A graph of its own. Nodes that are added to it do not change the function. */
    readonly graph: Graph,
    /** The placeholders of `graph`, which have the names of the arguments. */
    readonly inputs: readonly Output[],
    readonly outputs: readonly Output[],
  ) {
    const fed = new Set(inputs.map(({ node }) => node));
    if (fed.size < inputs.length || inputs.some(({ node }) => node.op !== 'Placeholder'))
      throw invalid('the inputs of a function must be placeholders, none of them twice');
    const nodes = graph.nodes.filter((node) => !fed.has(node));
    const unfed = nodes.find(({ op }) => op === 'Placeholder');
    if (unfed) throw invalid(`${describe(unfed)} must be among the inputs`);
    this.program = { feeds: Object.freeze(inputs), nodes, fetches: Object.freeze(outputs) };
    this.effects = {
      draws: graph.draws,
      usesVariables: nodes.some(({ kernel }) => kernel.usesVariables),
      depth: nodes.reduce((deepest, { kernel }) => Math.max(deepest, kernel.depth ?? 0), 0),
    };
    this.#executable = jit(
      (tensors: readonly Tensor[]) => this.run(tensors, reserveDraws(this.effects.draws)),
      { name },
    );
  }

  /**
   * The primitives that a function, jitted or not, runs for these arguments. Its tensors, in order, are the inputs
   * `input_0`, `input_1` and so on, and the outputs `output_0` and so on. What it closes over becomes nodes.
   */
  static trace<Args extends unknown[]>(f: (...args: Args) => unknown, ...args: Args): GraphFunction {
    return traceFunction(f, args);
  }

  /** Whether any of its nodes is. */
  get isStateful(): boolean {
    return this.program.nodes.some(({ isStateful }) => isStateful);
  }

  /** What `setGradient` was given. */
  get gradient(): GraphFunction | undefined {
    return this.#gradient;
  }

  /** Runs it as a jitted function. Plain values take the dtypes of the inputs. */
  call(...inputs: TensorLike[]): Tensor[] {
    const work = (): Tensor[] => {
      if (inputs.length !== this.inputs.length)
        throw invalid(`the number of arguments must be ${this.inputs.length}, not ${inputs.length}`);
      return this.#executable(inputs.map((value, i) => feedFor(this.inputs[i], value)));
    };
    return checking(this.name, () => tidy(work));
  }

  /**
   * Gives it a gradient of its own: a function of its inputs and then the gradients of its outputs, which gives the
   * gradient of each input. It can be set once, before a graph uses the function.
   */
  setGradient(gradient: GraphFunction): void {
    checking('setGradient', () => {
      if (!(gradient instanceof GraphFunction) || gradient === this)
        throw invalid(`expected another GraphFunction, not ${show(gradient)}`);
      if (gradient === this.#gradient) return;
      if (this.#gradient)
        throw invalid(`${quoted(this.name)} has the gradient ${quoted(this.#gradient.name)} already`);
      if (this.#isSealed)
        throw new GradwireError('FAILED_PRECONDITION', `${quoted(this.name)} is in use already`);
      checkSpecs('input', gradient.inputs, [...this.inputs, ...this.outputs]);
      checkSpecs('output', gradient.outputs, this.inputs);
      this.effects = { ...this.effects, depth: Math.max(this.effects.depth, depthAround(gradient)) };
      this.#gradient = gradient.seal();
      this.dispose();
    });
  }

  /** Frees its traces. A later call traces again. */
  dispose(): void {
    this.#executable.dispose();
  }

  /** @internal What uses it may then take it to be immutable. */
  seal(): this {
    this.#isSealed = true;
    return this;
  }

  /** @internal Runs its nodes inside the caller's trace. */
  run(inputs: readonly Tensor[], base: Stream): Tensor[] {
    checkSpecs('input', inputs, this.inputs);
    const values = evaluate(this.program, inputs, base);
    const own = this.#gradient;
    if (!own) return values;
    const gradient: Rules['gradient'] = (_, xs, { dys, outputs }) =>
      own.run([...xs, ...dys.map((dy, i) => dy ?? constant(outputs[i], 0))], reserveDraws(own.effects.draws));
    return withRules(this.name, inputs, values, { saves: 'inputs', gradient });
  }
}
