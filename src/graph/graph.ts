// The public classes Graph and GraphFunction. They share a file because each makes the other. The files that do their
// larger jobs import only their types, and get a `Factory` where they must make one.

import { reserveDraws } from '../core/draws.js';
import { checking, checkingAsync } from '../core/naming-errors.js';
import type { TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import type { Variable } from '../core/variable.js';
import { dtypeOf, listOf, optionsOf } from '../protocol/arguments.js';
import type { DType } from '../protocol/dtype.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { jit } from '../trace/jit.js';
import { frozenCopy, type Attributes } from './attributes.js';
import { cutFunction, type FunctionOptions } from './cutting.js';
import { toDot } from './dot.js';
import type { GraphProgram } from './evaluate.js';
import { feedFor } from './feeds.js';
import { traceFunction } from './from-trace.js';
import { FunctionBody } from './function-body.js';
import { addGradients, type GradientsOptions } from './gradients.js';
import { importGraph, type Imported, type ImportOptions } from './importing.js';
import { readGraph } from './json/read.js';
import { writeGraph } from './json/write.js';
import { nameOf, Namer, OUTPUT_SUFFIX, quoted } from './names.js';
import { describe, Node, Output, type NodeDraft, type Reference } from './node.js';
import { Constant } from './ops/constant.js';
import { isNumber } from './ops/definition.js';
import { definitionOf } from './ops/index.js';
import { partialShapeOf } from './partial-shape.js';
import type { Executable } from './plans.js';
import { rewrite, type Rewriter } from './rewriting.js';

export interface NodeOptions {
  /** It must be unused. The default is the op's name, with `_1`, `_2` and so on where that is taken. */
  readonly name?: string;
  /** Nodes that must run first, although it takes no value from them. */
  readonly controlInputs?: readonly Reference[];
}

/** Named nodes and the values that flow between them. It only grows, and building it starts no engine. */
export class Graph {
  readonly #nodes: Node[] = [];
  readonly #byName = new Map<string, Node>();
  readonly #functions = new Map<string, GraphFunction>();
  readonly #namer = new Namer((name) => this.#byName.has(name) || Boolean(this.reserved?.has(name)));
  /** @internal Names that `uniqueName` avoids, because a rewrite has yet to copy their nodes. */
  reserved?: ReadonlySet<string>;
  /** @internal How many draws one run takes from the random stream. */
  draws = 0;

  /** Opens what `serialize` gave. Its variables are new ones, with the stored values. */
  static parse(json: string): Graph {
    return checking('Graph.parse', () => readGraph(FACTORY, json));
  }

  /** A new array of its nodes, each after all that it depends on. */
  get nodes(): Node[] {
    return [...this.#nodes];
  }

  /** What `addFunction` was given, by name. */
  get functions(): ReadonlyMap<string, GraphFunction> {
    return this.#functions;
  }

  /** The node with that name, or that gives that output. An unknown name gives `NOT_FOUND`. */
  node(reference: Reference): Node {
    if (typeof reference === 'string') {
      const node = this.#byName.get(reference.replace(OUTPUT_SUFFIX, ''));
      if (node) return node;
      throw new GradwireError('NOT_FOUND', `the graph has no node ${quoted(reference)}`);
    }
    const node: unknown = reference instanceof Output ? reference.node : reference;
    if (!(node instanceof Node)) throw invalid(`expected a node, an output or a name, not ${show(node)}`);
    if (this.#nodes[node.position] !== node) throw invalid(`${describe(node)} belongs to another graph`);
    return node;
  }

  /** The output of that name. An index that the node lacks gives `OUT_OF_RANGE`. */
  output(reference: Reference): Output {
    const node = this.node(reference);
    if (reference instanceof Output) return reference;
    const index = typeof reference === 'string' ? Number(OUTPUT_SUFFIX.exec(reference)?.[1] ?? 0) : 0;
    if (index < node.outputs.length) return node.outputs[index];
    throw new GradwireError(
      'OUT_OF_RANGE',
      `${describe(node)} has no output ${index}: it has ${node.outputs.length}`,
    );
  }

  /**
   * Adds a use of an op, such as `'matMul'` or `'image.resizeBilinear'`, or a call of a function, and infers its shapes.
   * `attrs` gives arguments by name, and `inputs` gives the other tensors in order.
   */
  addNode(
    op: string | GraphFunction,
    inputs?: readonly (Reference | number | bigint)[] | null,
    attrs?: Attributes | null,
    options?: NodeOptions | null,
  ): Node {
    const isCall = op instanceof GraphFunction;
    const draft = checking(isCall ? op.name : String(op), () => {
      const { name, controlInputs = [] } = optionsOf(options, ['name', 'controlInputs']);
      const given = listOf('the inputs', inputs ?? []).map((x) => (isNumber(x) ? x : this.output(x)));
      const type = isCall ? 'Call' : op;
      const bound = definitionOf(type).bind(
        given,
        frozenCopy(isCall ? { ...attrs, function: op } : (attrs ?? {})),
      );
      return {
        ...bound,
        name: name ?? this.uniqueName(isCall ? op.name : op),
        op: type,
        controlInputs: listOf('the control inputs', controlInputs).map((each) => this.node(each)),
      };
    });
    return this.add(draft);
  }

  /** As `addNode`, but gives the node's first output. */
  op(
    op: string | GraphFunction,
    inputs?: readonly (Reference | number | bigint)[] | null,
    attrs?: Attributes | null,
    options?: NodeOptions | null,
  ): Output {
    return this.atomically(() => this.output(this.addNode(op, inputs, attrs, options)));
  }

  /** A value that each run is fed. A size of -1 or `null` is unknown, and without a shape so is the rank. */
  placeholder(dtype: DType, shape?: readonly (number | null)[] | null, options?: NodeOptions | null): Output {
    const attrs = checking('placeholder', () => ({ dtype: dtypeOf(dtype), shape: partialShapeOf(shape) }));
    return this.op('Placeholder', [], attrs, options);
  }

  /** A constant. Plain values are copied. A tensor is kept alive, and gradients still flow to it. */
  constant(values: TensorLike, options?: (NodeOptions & { readonly dtype?: DType }) | null): Output {
    const { dtype, ...rest } = checking('constant', () =>
      optionsOf(options, ['name', 'controlInputs', 'dtype']),
    );
    const value = checking('constant', () => Constant.of(values, dtype));
    try {
      return this.op('Const', [], { value }, rest);
    } finally {
      value.dispose();
    }
  }

  /** The value that a variable has before the run assigns it. An assignment takes it as its first input. */
  variable(variable: Variable, options?: NodeOptions | null): Output {
    return this.op('Variable', [], { variable }, options);
  }

  /** Keeps a function under its name, so that it is stored with the graph. Adding it again does nothing. */
  addFunction(f: GraphFunction): void {
    if (!(f instanceof GraphFunction)) throw invalid(`addFunction: expected a GraphFunction, not ${show(f)}`);
    if ((this.#functions.get(f.name) ?? f) !== f)
      throw new GradwireError('ALREADY_EXISTS', `the graph has another function named ${quoted(f.name)}`);
    f.body.isInUse = true;
    this.#functions.set(f.name, f);
  }

  /** Adds nodes for the gradient of the sum of `ys` with respect to each of `xs`. One with no path to them gets `null`. */
  gradients(
    ys: Reference | readonly Reference[],
    xs: Reference | readonly Reference[],
    options?: GradientsOptions | null,
  ): (Output | null)[] {
    return checking('gradients', () => this.atomically(() => addGradients(this, ys, xs, options)));
  }

  /** Adds a copy of each node of another graph. The two share their variables. */
  import(source: Graph, options?: ImportOptions | null): Imported {
    return checking('import', () => {
      if (!(source instanceof Graph))
        throw invalid(`expected a Graph, not ${show(source)}. For JSON, use Graph.parse`);
      return this.atomically(() => importGraph(this, source, options));
    });
  }

  /** A new graph with the same names, in which `visit` may replace each node. */
  rewrite(visit: Rewriter): Graph {
    return rewrite(new Graph(), this, visit);
  }

  /** Cuts out the function from some values to others. */
  toFunction(options: FunctionOptions): GraphFunction {
    return checking('toFunction', () => cutFunction(FACTORY, this, options));
  }

  /** The graph as JSON, with the values that its constants and variables have now. */
  serialize(): Promise<string> {
    return checkingAsync('serialize', () => writeGraph(this));
  }

  /** Always throws, so that `JSON.stringify` never gives an empty graph. */
  toJSON(): never {
    throw new GradwireError(
      'UNIMPLEMENTED',
      'toJSON: values may be on another thread. Use await graph.serialize()',
    );
  }

  /** A drawing in Graphviz's DOT language. */
  toDot(): string {
    return toDot(this.#nodes);
  }

  /** Lets go of the tensors that its constants keep alive. It never frees a variable. */
  dispose(): void {
    for (const { prepared } of this.#nodes) prepared.dispose?.();
  }

  /** @internal Every node is added through this method. Its inputs must belong to this graph. */
  add(draft: NodeDraft): Node {
    const name = nameOf(draft.name);
    if (this.#byName.has(name))
      throw new GradwireError('ALREADY_EXISTS', `the graph has a node ${quoted(name)}`);
    const prepared = checking(describe(draft), () =>
      definitionOf(draft.op).prepare(draft.inputs, draft.attrs),
    );
    const { stream = prepared.draws ? this.draws : 0 } = draft;
    if (prepared.draws) this.draws = Math.max(this.draws, stream + prepared.draws);
    const node = new Node(
      { ...draft, attrs: prepared.attrs ?? draft.attrs, stream },
      prepared,
      this.#nodes.length,
    );
    this.#nodes.push(node);
    this.#byName.set(name, node);
    return node;
  }

  /** @internal */
  uniqueName(wanted: string): string {
    return this.#namer.unique(wanted);
  }

  /** @internal Runs `work`. If that throws, it removes what `work` added. */
  atomically<T>(work: () => T): T {
    const [nodes, functions, draws] = [this.#nodes.length, this.#functions.size, this.draws];
    try {
      return work();
    } catch (error) {
      for (const { name, prepared } of this.#nodes.splice(nodes)) {
        this.#byName.delete(name);
        prepared.dispose?.();
      }
      for (const name of [...this.#functions.keys()].slice(functions)) this.#functions.delete(name);
      this.draws = draws;
      throw error;
    }
  }
}

/** A function whose body is a graph. It can be called, differentiated, stored, and used as an op in other graphs. */
export class GraphFunction {
  /** @internal */
  readonly body: FunctionBody;
  readonly #executable: Executable;

  /** @internal */
  constructor(
    readonly name: string,
    /** The function's own graph. Nodes that are added to it later do not change the function. */
    readonly graph: Graph,
    /** The placeholders of `graph`, which have the names of the arguments. */
    readonly inputs: readonly Output[],
    readonly outputs: readonly Output[],
  ) {
    this.body = new FunctionBody(name, graph, inputs, outputs);
    this.#executable = jit(
      (tensors: readonly Tensor[]) => this.run(tensors, reserveDraws(this.body.effects.draws)),
      { name },
    );
  }

  /**
   * The primitives that a function, jitted or not, runs for these arguments. Its tensors, in order, are the inputs
   * `input_0`, `input_1` and so on, and the outputs `output_0` and so on. What it closes over becomes nodes.
   */
  static trace<Args extends unknown[]>(f: (...args: Args) => unknown, ...args: Args): GraphFunction {
    return traceFunction(FACTORY, f, args);
  }

  /** Whether any of its nodes is stateful. */
  get isStateful(): boolean {
    return this.program.nodes.some(({ isStateful }) => isStateful);
  }

  /** What `setGradient` was given. */
  get gradient(): GraphFunction | undefined {
    return this.body.gradient;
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
      if (gradient === this.gradient) return;
      this.body.setGradient(gradient);
      this.dispose();
    });
  }

  /** Frees its traces. A later call traces again. */
  dispose(): void {
    this.#executable.dispose();
  }

  /** @internal */
  get program(): GraphProgram {
    return this.body.program;
  }

  /** @internal Runs its nodes inside the caller's trace. */
  run(inputs: readonly Tensor[], base: Stream): Tensor[] {
    return this.body.run(inputs, base);
  }
}

/** The two constructors, for the files below this one. */
export interface Factory {
  newGraph(): Graph;
  newFunction(
    name: string,
    graph: Graph,
    inputs: readonly Output[],
    outputs: readonly Output[],
  ): GraphFunction;
}

export const FACTORY: Factory = {
  newGraph: () => new Graph(),
  newFunction: (...parts) => new GraphFunction(...parts),
};
