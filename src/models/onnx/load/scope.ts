// The nodes of an ONNX graph, and the names by which they find their inputs. A graph inside a node sees the names around it.
// Each call of a function has nodes of its own, and sees only its arguments. A scope and its nodes make each other.

import type {
  AttributeProto,
  FunctionProto,
  GraphProto,
  NodeProto,
  OperatorSetIdProto,
  TensorProto,
} from 'onnx-buf';
import { DEEPEST, type Attributes } from '../../../graph/attributes.js';
import { damaged, quoted } from '../../../io/errors.js';
import { Budget, ForeignNode, type Body, type Value } from '../../foreign-graph.js';
import { literalOf, loopDefaults, tensorOf } from './attributes.js';
import type { OnnxFile } from './read-file.js';

export type OnnxValue = Value<OnnxNode>;

const domainOf = (domain: string): string => (domain === '' || domain === 'ai.onnx' ? 'onnx' : domain);

/** Such as `onnx.Conv`, which is also the op's name in a Graph. */
export const opOf = ({ domain, opType }: NodeProto): string => `${domainOf(domain)}.${opType}`;

export const callOf = (node: NodeProto): string => `${opOf(node)}:${node.overload}`;

export const functionsOf = ({ functions }: OnnxFile): Map<string, FunctionProto> =>
  new Map(functions.map((f) => [`${domainOf(f.domain)}.${f.name}:${f.overload}`, f]));

export const opsetsOf = (imports: readonly OperatorSetIdProto[]): [string, number][] =>
  imports.map(({ domain, version }) => [domainOf(domain), Number(version)]);

/** The attributes that hold each op's graphs, in the order of its bodies. */
export const BODIES: ReadonlyMap<string, readonly string[]> = new Map([
  ['onnx.If', ['then_branch', 'else_branch']],
  ['onnx.Loop', ['body']],
  ['onnx.Scan', ['body']],
]);

/** Its `op` is `'Weight'` for an initializer or a constant, and `'Parameter'` for an input of a graph. */
export class OnnxNode extends ForeignNode {
  tensor?: TensorProto;
  isInitializer = false;
  attributes: ReadonlyMap<string, AttributeProto> = new Map();
  /** The places of the optional inputs that it leaves out. */
  absent: number[] = [];
  /** The values of outer graphs that its bodies use, which are also its last inputs. */
  captured: readonly OnnxValue[] = [];
  #isLinked = false;

  constructor(
    name: string,
    op: string,
    readonly scope: Scope,
    readonly definition?: NodeProto,
  ) {
    super(name, op, scope.context.budget);
  }

  get attrs(): Attributes {
    const literals = [...this.attributes].map(([name, attribute]) => [name, literalOf(attribute)]);
    return Object.fromEntries(literals.filter(([, value]) => value !== undefined));
  }

  get opset(): number | undefined {
    return this.scope.context.opsets.get(domainOf(this.definition!.domain));
  }

  /** The input at its place in the op's definition. */
  inputAt(place: number): OnnxValue | undefined {
    return this.absent.includes(place)
      ? undefined
      : this.inputs[place - this.absent.filter((each) => each < place).length];
  }

  setInputs(this: OnnxNode, all: readonly (OnnxValue | undefined)[]): void {
    this.inputs = all.filter((value) => value !== undefined);
    this.absent = [...all.slice(0, all.findLastIndex(Boolean) + 1).keys()].filter((place) => !all[place]);
  }

  link(this: OnnxNode): void {
    const { definition, scope } = this;
    if (this.#isLinked || !definition) return;
    this.#isLinked = true;
    this.budget.spend(definition.input.length + definition.attribute.length);
    this.attributes = scope.attributesOf(definition);
    const inputs = definition.input.map((name) => (name ? scope.value(name) : undefined));
    const callee = scope.context.functions.get(callOf(definition));
    if (callee) return void (this.replacements = scope.inline(callee, this, inputs));

    const value = this.attributes.get('value');
    if (this.op === 'onnx.ConstantOfShape' && value?.t)
      inputs[1] = scope.weight(`${this.name}/value`, value.t);
    if (this.op === 'onnx.Loop')
      loopDefaults().forEach((tensor, i) => (inputs[i] ??= scope.weight(`${this.name}/default`, tensor)));
    if (this.op === 'onnx.Constant') {
      [this.tensor] = [...this.attributes.values()].map(tensorOf);
      if (this.tensor) this.op = 'Weight';
    }
    const graphs = (BODIES.get(this.op) ?? []).map((name) => {
      const graph = this.attributes.get(name)?.g;
      if (graph) return graph;
      throw damaged(`node ${quoted(this.name)} has no ${name}`);
    });
    this.captured = [...new Set(graphs.flatMap((graph) => scope.namesFromOutside(graph)))].flatMap(
      (name) => scope.value(name) ?? [],
    );
    this.bodies = graphs.map((graph) => scope.bodyOf(graph, this.captured));
    this.setInputs([...inputs, ...this.captured]);
  }
}

/** What the scopes of the model's graph, or of one call of a function, share. */
interface Context {
  readonly budget: Budget;
  readonly functions: ReadonlyMap<string, FunctionProto>;
  readonly opsets: ReadonlyMap<string, number>;
  /** The attributes of the call. */
  readonly bindings: ReadonlyMap<string, AttributeProto>;
  /** Starts the names of its nodes. */
  readonly prefix: string;
}

export class Scope {
  /** An argument that a call leaves out is `undefined`. */
  readonly values = new Map<string, OnnxValue | undefined>();

  private constructor(
    readonly context: Context,
    readonly depth: number,
    readonly parent?: Scope,
  ) {
    if (depth > DEEPEST) throw damaged(`its functions, branches and loops nest more than ${DEEPEST} deep`);
  }

  static of(file: OnnxFile): Scope {
    const opsets = new Map(opsetsOf(file.opsetImport));
    const scope = new Scope(
      { budget: new Budget(), functions: functionsOf(file), opsets, bindings: new Map(), prefix: '' },
      0,
    );
    scope.#addGraph(file.graph);
    return scope;
  }

  value(name: string): OnnxValue | undefined {
    if (this.values.has(name)) return this.values.get(name);
    if (this.parent) return this.parent.value(name);
    throw damaged(`nothing gives the value ${quoted(name)}`);
  }

  result(name: string): OnnxValue {
    const value = this.value(name);
    if (value) return value;
    throw damaged(`the result ${quoted(name)} is an argument that was left out`);
  }

  weight(name: string, tensor: TensorProto, isInitializer = false): OnnxValue {
    return Object.assign(new OnnxNode(name, 'Weight', this), { tensor, isInitializer }).output();
  }

  /** In a function, an attribute may stand for one of the call's, and is left out if that is. */
  attributesOf({ attribute }: NodeProto): Map<string, AttributeProto> {
    const bound = attribute.map(
      (each) => [each.name, each.refAttrName ? this.context.bindings.get(each.refAttrName) : each] as const,
    );
    return new Map(bound.filter((entry): entry is [string, AttributeProto] => entry[1] !== undefined));
  }

  inline(f: FunctionProto, call: OnnxNode, args: readonly (OnnxValue | undefined)[]): OnnxValue[] {
    const bindings = new Map([
      ...f.attributeProto.map((each) => [each.name, each] as const),
      ...call.attributes,
    ]);
    const opsets = new Map([...this.context.opsets, ...opsetsOf(f.opsetImport)]);
    const scope = new Scope(
      { ...this.context, opsets, bindings, prefix: `${call.name}/`.slice(-200) },
      this.depth + 1,
    );
    f.input.forEach((name, i) => scope.#define(name, args[i]));
    scope.#addNodes(f.node);
    return f.output.map((name) => scope.result(name));
  }

  bodyOf(graph: GraphProto, captured: readonly OnnxValue[]): Body<OnnxNode> {
    const scope = new Scope(this.context, this.depth + 1, this);
    scope.#addGraph(graph);
    const parameters = [...graph.input.map(({ name }) => scope.result(name)), ...captured].map((value) => [
      value,
    ]);
    return {
      name: graph.name,
      parameters,
      results: graph.output.map(({ name }) => scope.result(name)),
      nodes: [],
    };
  }

  /** The names that a graph, or one inside it, uses and does not define. */
  namesFromOutside(graph: GraphProto, depth = this.depth): string[] {
    if (depth > DEEPEST) throw damaged(`its branches and loops nest more than ${DEEPEST} deep`);
    const inner = (node: NodeProto): string[] =>
      [...this.attributesOf(node).values()].flatMap(({ g }) =>
        g ? this.namesFromOutside(g, depth + 1) : [],
      );
    const used = [
      ...graph.node.flatMap((node) => [...node.input, ...inner(node)]),
      ...graph.output.map(({ name }) => name),
    ];
    this.context.budget.spend(1 + used.length);
    const own = new Set([
      '',
      ...[...graph.input, ...graph.initializer].map(({ name }) => name),
      ...graph.node.flatMap(({ output }) => output),
    ]);
    return [...new Set(used)].filter((name) => !own.has(name));
  }

  #define(name: string, value: OnnxValue | undefined): void {
    if (this.values.has(name)) throw damaged(`the value ${quoted(name)} is given twice`);
    this.context.budget.spend(1);
    this.values.set(name, value);
  }

  /** An input that has an initializer is a weight, since early files list every weight among the inputs. */
  #addGraph({ initializer, sparseInitializer, input, node }: GraphProto): void {
    for (const tensor of initializer) this.#define(tensor.name, this.weight(tensor.name, tensor, true));
    for (const { values } of sparseInitializer)
      this.#define(values?.name ?? '', new OnnxNode('', 'a sparse initializer', this).output());
    for (const { name } of input)
      if (!this.values.has(name)) this.#define(name, new OnnxNode(name, 'Parameter', this).output());
    this.#addNodes(node);
  }

  /** A node goes by the name of its first result, since ONNX's own names of nodes are optional. */
  #addNodes(definitions: readonly NodeProto[]): void {
    this.context.budget.spend(definitions.length);
    for (const definition of definitions) {
      const name = this.context.prefix + (definition.output.find(Boolean) ?? definition.opType);
      const node = new OnnxNode(name, opOf(definition), this, definition);
      definition.output.forEach((output, i) => output && this.#define(output, node.output(i)));
    }
  }
}
