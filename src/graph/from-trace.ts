// Turns a trace into a GraphFunction, with a named node for each primitive.

import { reserveDraws } from '../core/draws.js';
import { checking } from '../core/naming-errors.js';
import { scoped } from '../core/scope.js';
import { Variable } from '../core/variable.js';
import { checkFunction } from '../protocol/arguments.js';
import type { Attrs } from '../protocol/primitives/index.js';
import type { Running } from '../protocol/primitives/routines.js';
import { bodyOf } from '../trace/bodies.js';
import type { Body, GraphNode, Output as Traced } from '../trace/graph.js';
import { caches, TraceCache } from '../trace/jit.js';
import { assignedBy, tensorOf } from '../trace/trace.js';
import type { TracedFunction } from '../trace/traced-function.js';
import { frozenCopy } from './attributes.js';
import type { Factory, Graph, GraphFunction } from './graph.js';
import type { Node, NodeDraft, Output } from './node.js';
import { Constant } from './ops/constant.js';

/** For each kind of control flow, the attributes under which a node holds its bodies. */
const BODIES: Record<string, readonly string[] | undefined> = {
  Cond: ['ifTrue', 'ifFalse'],
  While: ['condition', 'body'],
  Scan: ['body'],
};

/** A traced node's op and attributes in a graph, which has no devices and holds functions in place of routines. */
function translate(factory: Factory, node: GraphNode): { op: string; attrs: unknown } {
  const { op, attrs = {} } = node;
  if (op === 'Copy') return { op: 'Identity', attrs: {} };
  if (op === 'Upload') return { op: 'Const', attrs: { value: new Constant(attrs as Attrs<'Upload'>) } };
  if (op === 'Custom' || op === 'CustomGradient') return { op, attrs: { source: node } };
  const names = BODIES[op];
  if (!names) return { op, attrs };
  const { routines, isSilent: _, ...rest } = attrs as Running;
  const functions = names.map((name, i) => [name, functionOf(factory, name, bodyOf(routines[i]))]);
  return { op, attrs: { ...rest, ...Object.fromEntries(functions) } };
}

/** `matMul` where the primitive is the whole op, and `mean/Sum` or `gradients/mean/Div` where it is a part. */
function nameFor({ op, placing: { label } }: GraphNode): string {
  const scope = label.replace(/^the gradient of /, 'gradients/');
  return scope.toLowerCase() === op.toLowerCase() ? scope : `${scope}/${op}`;
}

/** Builds a graph from traced nodes, and remembers which output stands for each traced value. */
class Translation {
  readonly graph: Graph;
  readonly values = new Map<Traced, Output>();

  constructor(readonly factory: Factory) {
    this.graph = factory.newGraph();
  }

  /** `traced` must be the first inputs of the body. */
  addInputs(traced: readonly Traced[]): Output[] {
    return traced.map((input, i) => {
      const placeholder = this.graph.placeholder(input.dtype, input.shape, { name: `input_${i}` });
      this.values.set(input, placeholder);
      return placeholder;
    });
  }

  add(node: GraphNode, changes?: Partial<NodeDraft>): Node {
    const { op, attrs } = translate(this.factory, node);
    const added = this.graph.add({
      name: this.graph.uniqueName(nameFor(node)),
      op,
      attrs: frozenCopy(attrs),
      inputs: this.valuesOf(node.inputs),
      controlInputs: [],
      stream: 0,
      label: node.placing.label,
      isHidden: node.placing.isHidden,
      ...changes,
    });
    added.outputs.forEach((output, i) => this.values.set(node.outputs[i], output));
    return added;
  }

  addOutputs(traced: readonly Traced[], controlInputs: readonly Node[] = []): Output[] {
    const { graph } = this;
    return this.valuesOf(traced).map((value, i) =>
      graph.op('Identity', [value], null, { name: graph.uniqueName(`output_${i}`), controlInputs }),
    );
  }

  valuesOf(traced: readonly Traced[]): Output[] {
    return traced.map((value) => this.values.get(value)!);
  }
}

/** A traced body as a function, with a placeholder for each input. */
export function functionOf(factory: Factory, name: string, body: Body): GraphFunction {
  const translation = new Translation(factory);
  const inputs = translation.addInputs(body.inputs);
  for (const node of body.nodes) translation.add(node);
  return factory.newFunction(name, translation.graph, inputs, translation.addOutputs(body.outputs));
}

/** As `functionOf`, but captured tensors and variables become nodes, and the outputs wait for all assignments. */
function closureOf(
  factory: Factory,
  name: string,
  { body, captures, assigned }: TracedFunction,
): GraphFunction {
  const translation = new Translation(factory);
  const { graph, values } = translation;
  const first = body.inputs.length - captures.length;
  const inputs = translation.addInputs(body.inputs.slice(0, first));
  const variables = new Map<Variable, Output>();
  captures.forEach((capture, i) => {
    const isVariable = capture instanceof Variable;
    const options = { name: graph.uniqueName(isVariable ? String(capture.name || 'variable') : 'captured') };
    const output = isVariable ? graph.variable(capture, options) : graph.constant(tensorOf(capture), options);
    if (isVariable) variables.set(capture, output);
    values.set(body.inputs[first + i], output);
  });

  const latest = new Map<Variable, Node>();
  const latestOf = (own: readonly Variable[]): Node[] => [
    ...new Set(own.flatMap((each) => latest.get(each) ?? [])),
  ];
  for (const node of body.nodes) {
    const own = assignedBy.get(node);
    if (!own) {
      translation.add(node);
      continue;
    }
    // An optimizer's step becomes two nodes: one checks the new values, and the other assigns them.
    const next =
      node.op === 'Assign'
        ? translation.valuesOf(node.inputs.slice(own.length))
        : translation.add(node).outputs.slice(0, own.length);
    const operands = [...own.map((each) => variables.get(each)!), ...next];
    const assignment = translation.add(node, {
      op: 'assign',
      attrs: {},
      inputs: operands,
      controlInputs: latestOf(own),
      isHidden: false,
    });
    for (const variable of own) latest.set(variable, assignment);
  }
  const updates = { name: graph.uniqueName('updates'), controlInputs: latestOf(assigned) };
  const effects = assigned.length > 0 ? [graph.addNode('NoOp', [], null, updates)] : [];
  const results = body.outputs.slice(0, body.outputs.length - assigned.length);
  return factory.newFunction(name, graph, inputs, translation.addOutputs(results, effects));
}

export function traceFunction(
  factory: Factory,
  f: (...args: never) => unknown,
  args: readonly unknown[],
): GraphFunction {
  checking('trace', () => checkFunction(f));
  const jitted = caches.get(f);
  const cache = jitted ?? new TraceCache(f, { name: f.name || 'function' });
  let result!: GraphFunction;
  try {
    scoped(() => {
      const [traced] = cache.traceFor(undefined, args);
      // A new variable may have drawn random numbers. A run would reserve those draws, but none follows here.
      reserveDraws(traced.body.draws);
      result = closureOf(factory, cache.name, traced);
    });
  } finally {
    if (!jitted) cache.dispose();
  }
  return result;
}
