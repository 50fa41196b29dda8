// Stores a graph as JSON.

import { Variable } from '../../core/variable.js';
import { GradwireError } from '../../protocol/status.js';
import type { GraphNode } from '../../trace/graph.js';
import type { CustomGradientAttrs } from '../../trace/inline.js';
import { mapData, type Attributes } from '../attributes.js';
import { isGraphFunction } from '../function-body.js';
import type { Graph, GraphFunction } from '../graph.js';
import { describe, type Node } from '../node.js';
import { Constant } from '../ops/constant.js';
import { encodeBytes } from './base64.js';
import {
  checksumOf,
  FORMAT,
  SPECIAL_NUMBERS,
  VERSION,
  type StoredFunction,
  type StoredGraph,
  type StoredNode,
  type StoredTensor,
  type StoredVariable,
} from './format.js';

const namesOf = (values: readonly { name: string }[]): string[] => values.map(({ name }) => name);

const unlessEmpty = <T extends object>(value: T): T | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

/** JSON holds no code. A node with a custom gradient is stored as one that throws when it is differentiated. */
function storable(node: Node): Pick<Node, 'op' | 'attrs' | 'inputs'> {
  const { op, attrs, inputs, outputs } = node;
  if (op === 'keras.Layer')
    throw new GradwireError(
      'UNIMPLEMENTED',
      `${describe(node)} runs a module, which JSON cannot hold. Use saveWeights or saveModel`,
    );
  let inner: { op: unknown; attrs: Attributes } = node;
  while (inner.op === 'Gradient') inner = inner.attrs as typeof inner;
  if (inner.op !== 'Custom' && inner.op !== 'CustomGradient') return node;
  if (op !== 'CustomGradient') {
    const code = inner.op === 'Custom' ? "an op of defineOp's WGSL" : 'a gradient that JavaScript defines';
    throw new GradwireError('UNIMPLEMENTED', `${describe(node)} runs ${code}, which JSON cannot hold`);
  }
  const { attrs: own, placing } = attrs.source as GraphNode;
  const message = `the gradient of ${placing.label} was a JavaScript function, which the graph's JSON could not hold`;
  return {
    op: 'PreventGradient',
    attrs: { values: outputs.length, message },
    inputs: inputs.slice(0, outputs.length + (own as CustomGradientAttrs).inputs),
  };
}

class Writer {
  readonly variables: StoredVariable[] = [];
  readonly functions: StoredFunction[] = [];
  /** Every read of a tensor starts before any is awaited, so the stored values are all from the same moment. */
  readonly reads: Promise<unknown>[] = [];
  readonly #indices = new Map<Variable | GraphFunction, number>();

  node(node: Node): StoredNode {
    const { op, attrs, inputs } = storable(node);
    return {
      name: node.name,
      op,
      inputs: unlessEmpty(namesOf(inputs)),
      controlInputs: unlessEmpty(namesOf(node.controlInputs)),
      attrs: unlessEmpty(mapData(attrs, (leaf) => this.#leaf(leaf)) as Attributes),
      outputs: node.outputs.map(({ dtype, shape }) => ({ dtype, shape })),
      stream: node.prepared.draws ? node.stream : undefined,
      hidden: node.placing.isHidden || undefined,
    };
  }

  function(f: GraphFunction): number {
    return this.#indexOf(f, this.functions, () => ({
      name: f.name,
      inputs: namesOf(f.inputs),
      outputs: namesOf(f.outputs),
      gradient: f.gradient && this.function(f.gradient),
      nodes: [...f.inputs.map(({ node }) => node), ...f.program.nodes].map((node) => this.node(node)),
    }));
  }

  #variable(variable: Variable): number {
    const [name, { trainable }] = [variable.name?.toString(), variable];
    return this.#indexOf(variable, this.variables, () => ({
      name,
      trainable,
      value: this.#tensor(variable),
    }));
  }

  #leaf(value: unknown): unknown {
    if (value instanceof Constant) return { $tensor: this.#tensor(value) };
    if (value instanceof Variable) return { $variable: this.#variable(value) };
    if (isGraphFunction(value)) return { $function: this.function(value) };
    if (typeof value === 'bigint') return { $bigint: String(value) };
    for (const [text, number] of SPECIAL_NUMBERS) if (Object.is(value, number)) return { $number: text };
    return value;
  }

  #tensor(source: Constant | Variable): StoredTensor {
    const stored = { dtype: source.dtype, shape: source.shape, data: '' };
    this.reads.push(source.bytesToSave().then((bytes) => (stored.data = encodeBytes(new Uint8Array(bytes)))));
    return stored;
  }

  #indexOf<T>(value: Variable | GraphFunction, table: T[], store: () => T): number {
    if (!this.#indices.has(value)) this.#indices.set(value, table.push(store()) - 1);
    return this.#indices.get(value)!;
  }
}

export async function writeGraph(graph: Graph): Promise<string> {
  const writer = new Writer();
  const { variables, functions, reads } = writer;
  let contents: StoredGraph;
  try {
    const nodes = graph.nodes.map((node) => writer.node(node));
    const library = [...graph.functions.values()].map((f) => writer.function(f));
    contents = { format: FORMAT, version: VERSION, nodes, variables, functions, library };
  } finally {
    // Also after an error, so that no read ends as an unhandled rejection.
    await Promise.all(reads);
  }
  return JSON.stringify({ ...contents, checksum: checksumOf(contents) });
}
