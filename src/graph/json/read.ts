// Opens a stored graph. Each node passes the same checks as one that is added by hand.

import { checking } from '../../core/naming-errors.js';
import { upload } from '../../core/operands.js';
import { tidy } from '../../core/tidy.js';
import { Variable } from '../../core/variable.js';
import { finiteOf } from '../../protocol/arguments.js';
import {
  count,
  draw,
  dtype,
  fieldsOf,
  flag,
  isPlainObject,
  list,
  optional,
  record,
  recordOf,
  shape,
  text,
  whole,
} from '../../protocol/fields.js';
import { GradwireError, invalid, messageOf, show } from '../../protocol/status.js';
import { frozenCopy } from '../attributes.js';
import type { Factory, Graph, GraphFunction } from '../graph.js';
import { nameOf, quoted } from '../names.js';
import { describe } from '../node.js';
import { Constant } from '../ops/constant.js';
import { checkSpecs, partialShape } from '../partial-shape.js';
import { decodeValues } from './base64.js';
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
import { inOrder } from './order.js';

/** No dtype holds a number of more than 309 digits. */
const BIGINT = /^-?\d{1,309}$/;

const tensor = record<StoredTensor>({ dtype, shape, data: text });

const nodeFields = record<StoredNode>({
  name: text,
  op: text,
  inputs: optional(list(text)),
  controlInputs: optional(list(text)),
  attrs: optional(recordOf),
  outputs: optional(list(record({ dtype, shape: partialShape }))),
  stream: optional(draw),
  hidden: flag,
});

const nodes = list((name, value: Partial<StoredNode> | null) =>
  checking(`node ${show(value?.name)}`, () => nodeFields(name, value as never)),
);

const variable = record<StoredVariable>({ name: optional(text), trainable: flag, value: tensor });
const func = record<StoredFunction>({
  name: text,
  inputs: list(text),
  outputs: list(text),
  gradient: optional(count),
  nodes,
});

function parsed(json: string): unknown {
  try {
    return JSON.parse(text('the JSON', json as never));
  } catch (error) {
    throw error instanceof GradwireError ? error : invalid(`the text is not JSON: ${messageOf(error)}`);
  }
}

function contentsOf(json: string): StoredGraph {
  const { checksum, ...contents } = recordOf('the JSON', parsed(json));
  if (contents.format !== FORMAT)
    throw invalid(`the format must be "${FORMAT}", not ${show(contents.format)}`);
  const version = whole(1)('the version', contents.version as never);
  if (version > VERSION) {
    const problem = `the graph has version ${version} of the format, and this release opens up to version ${VERSION}`;
    throw new GradwireError('UNIMPLEMENTED', `${problem}. Update Gradwire`);
  }
  const actual = checksumOf(contents);
  if (checksum !== undefined && checksum !== actual)
    throw invalid(
      'the checksum does not match, so the JSON is damaged. If it was edited on purpose, remove the checksum',
    );
  const tables = {
    variables: optional(list(variable), []),
    functions: optional(list(func), []),
    library: optional(list(count), []),
  };
  return fieldsOf<StoredGraph>(contents, { format: text, version: count, nodes, ...tables }, 'field');
}

function entryOf<T>(noun: string, table: readonly T[], place: unknown): T {
  if (count(`the index of a ${noun}`, place as never) < table.length) return table[place as number];
  throw invalid(`there is no ${noun} ${show(place)} before it`);
}

class Reader {
  readonly variables: Variable[] = [];
  readonly functions: GraphFunction[] = [];

  constructor(
    readonly factory: Factory,
    readonly version: number,
  ) {}

  addVariable({ name, trainable, value }: StoredVariable): void {
    const values = decodeValues(value, this.version);
    this.variables.push(tidy(() => new Variable(upload(values), trainable, name)));
  }

  addFunction({ name, inputs, outputs, gradient, nodes }: StoredFunction): void {
    const graph = this.graph(nodes);
    const [parameters, results] = [inputs, outputs].map((names) => names.map((each) => graph.output(each)));
    const f = this.factory.newFunction(nameOf(name), graph, parameters, results);
    if (gradient !== undefined) f.setGradient(entryOf('function', this.functions, gradient));
    this.functions.push(f);
  }

  graph(nodes: readonly StoredNode[]): Graph {
    const graph = this.factory.newGraph();
    for (const stored of inOrder(nodes)) {
      const { name, op, inputs = [], controlInputs = [], attrs = {}, outputs, stream, hidden } = stored;
      const parts = checking(describe(stored), () => ({
        inputs: inputs.map((input) => graph.output(input)),
        controlInputs: controlInputs.map((input) => graph.node(input)),
        attrs: frozenCopy(this.#value(this.#upgraded(op, attrs))),
      }));
      const node = graph.add({ name, op, stream, isHidden: hidden, ...parts });
      if (!outputs) continue;
      checking(describe(node), () => checkSpecs('output', outputs, node.outputs));
      outputs.forEach((output, i) => node.outputs[i].setShape(output.shape));
    }
    return graph;
  }

  /** In version 1, the nodes of a loaded model computed in float32 and int32, whatever dtypes their attributes name. */
  #upgraded(op: string, attrs: object): object {
    const isOfModel = /^tf\.(?!(If|Case|While)$)/.test(op);
    return this.version === 1 && isOfModel ? { ...attrs, default_dtypes: true } : attrs;
  }

  #value(stored: unknown): unknown {
    // Adding 0 turns -0 into 0. The checksum is the same for both, so they must mean the same.
    if (typeof stored === 'number') return finiteOf('a number', stored) + 0;
    if (Array.isArray(stored)) return stored.map((entry) => this.#value(entry));
    if (!isPlainObject(stored)) return stored;
    const entries = Object.entries(stored);
    if (entries.length === 1 && entries[0][0].startsWith('$')) return this.#tagged(...entries[0]);
    return Object.fromEntries(entries.map(([key, entry]) => [key, this.#value(entry)]));
  }

  #tagged(tag: string, value: unknown): unknown {
    if (tag === '$number' && SPECIAL_NUMBERS.has(value)) return SPECIAL_NUMBERS.get(value);
    if (tag === '$bigint' && typeof value === 'string' && BIGINT.test(value)) return BigInt(value);
    if (tag === '$tensor')
      return new Constant(decodeValues(tensor('a tensor', value as never), this.version));
    if (tag === '$variable') return entryOf('variable', this.variables, value);
    if (tag === '$function') return entryOf('function', this.functions, value);
    throw invalid(`${show(tag)} with ${show(value)} stands for no value`);
  }
}

export function readGraph(factory: Factory, json: string): Graph {
  const { version, nodes, variables, functions, library } = contentsOf(json);
  const reader = new Reader(factory, version);
  try {
    variables.forEach((each, i) => checking(`variable ${i}`, () => reader.addVariable(each)));
    for (const each of functions) checking(`function ${quoted(each.name)}`, () => reader.addFunction(each));
    const graph = reader.graph(nodes);
    for (const place of library) graph.addFunction(entryOf('function', reader.functions, place));
    return graph;
  } catch (error) {
    for (const each of reader.variables) each.dispose();
    throw error;
  }
}
