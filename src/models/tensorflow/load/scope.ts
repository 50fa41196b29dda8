// The nodes of a graph, or of one call of a function, by name.

import { create } from '@bufbuild/protobuf';
import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, quoted } from '../../../io/errors.js';
import { Budget } from '../../foreign-graph.js';
import { NodeDefSchema, type FunctionDef, type GraphDef, type NodeDef } from '../model_pb.js';
import { TfNode, type TfValue } from './node.js';

/** Inside a function, an output goes by its name in the op's definition. These ops have more than one such name. */
const OUTPUT_NAMES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^TopKV2$/, ['values', 'indices']],
  [
    /^FusedBatchNorm/,
    ['y', 'batch_mean', 'batch_variance', 'reserve_space_1', 'reserve_space_2', 'reserve_space_3'],
  ],
  [/SoftmaxCrossEntropyWithLogits$/, ['loss', 'backprop']],
  [/^StatelessRandomGetKeyCounter/, ['key', 'counter', 'alg']],
  [/^TensorListPopBack$/, ['output_handle', 'tensor']],
  [/^TensorListConcatV2$/, ['tensor', 'lengths']],
  [/^TensorArrayV3$/, ['handle', 'flow']],
  [/^TensorArrayConcatV3$/, ['value', 'lengths']],
  [/^Switch$/, ['output_false', 'output_true']],
  [/^Merge$/, ['output', 'value_index']],
];

/** What all the scopes of a file share. */
interface FileState {
  /** The version of the graph's format. */
  readonly version: number;
  readonly functions: ReadonlyMap<string, FunctionDef>;
  /** The keys and the values that each hash table is filled with. */
  readonly tables: Map<TfNode, readonly TfValue[]>;
  readonly budget: Budget;
}

export class Scope {
  readonly nodes = new Map<string, TfNode>();
  readonly #args: ReadonlyMap<string, TfValue>;

  private constructor(
    readonly file: FileState,
    definitions: readonly NodeDef[],
    /** How many calls deep it is. */
    readonly depth: number,
    args: ReadonlyMap<string, TfValue>,
  ) {
    this.#args = args;
    file.budget.spend(5 * (definitions.length + args.size + 1));
    for (const definition of definitions) {
      if (this.nodes.has(definition.name)) throw damaged(`two nodes are named ${quoted(definition.name)}`);
      this.nodes.set(definition.name, new TfNode(definition, this));
    }
  }

  static of({ node, library, versions }: GraphDef): Scope {
    const functions = new Map(library?.function.map((f) => [f.signature?.name ?? '', f]));
    const file = { version: versions?.producer ?? 0, functions, tables: new Map(), budget: new Budget() };
    return new Scope(file, node, 0, new Map());
  }

  function(name: string): FunctionDef {
    const f = this.file.functions.get(name);
    if (f) return f;
    throw damaged(`it calls the function ${quoted(name)}, which it does not hold`);
  }

  /** Makes a new copy of a function's nodes. `effects` are those that must run although no result needs them. */
  call(name: string, args: readonly TfValue[]): { results: TfValue[]; effects: TfNode[] } {
    const { signature, nodeDef, ret, controlRet } = this.function(name);
    const { inputArg = [], outputArg = [] } = signature ?? {};
    if (this.depth >= DEEPEST)
      throw damaged(`the function ${quoted(name)} calls itself, or calls nest more than ${DEEPEST} deep`);
    if (args.length !== inputArg.length)
      throw damaged(
        `the function ${quoted(name)} takes ${inputArg.length} values, but is given ${args.length}`,
      );
    const effects = Object.values(controlRet);
    this.file.budget.spend(outputArg.length + effects.length);
    const inner = new Scope(
      this.file,
      nodeDef,
      this.depth + 1,
      new Map(inputArg.map((arg, i) => [arg.name, args[i]])),
    );
    return {
      results: outputArg.map(({ name }) => inner.value(Object.hasOwn(ret, name) ? ret[name] : name)),
      effects: effects.flatMap((node) => inner.nodes.get(node) ?? []),
    };
  }

  /** Makes a node that the file does not have. It cannot be found by its name. */
  newNode(op: string, name: string, inputs: readonly TfValue[] = []): TfNode {
    return Object.assign(new TfNode(create(NodeDefSchema, { name, op }), this), { inputs, isLinked: true });
  }

  /** A graph refers to an output as `node:1`, and a function as `node:output_name:1`. */
  find(reference: string): TfValue | undefined {
    const arg = this.#args.get(reference);
    if (arg) return arg;
    const [name, ...rest] = reference.split(':');
    const node = this.nodes.get(name);
    const index = /^\d+$/.test(rest.at(-1) ?? '') ? Number(rest.pop()) : 0;
    if (!node || rest.length > Number(this.depth > 0)) return undefined;
    const names = rest.length > 0 ? OUTPUT_NAMES.find(([op]) => op.test(node.definition.op))?.[1] : undefined;
    return node.output(Math.max(names?.indexOf(rest[0]) ?? 0, 0) + index);
  }

  value(reference: string): TfValue {
    const value = this.find(reference);
    if (value) return value;
    throw damaged(`it refers to ${quoted(reference)}, which is not in its graph`);
  }
}
