// The nodes of a graph, or of one call of a function, by name.

import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, quoted, tooLarge } from '../../../io/errors.js';
import type { FunctionDef, GraphDef, NodeDef } from '../graph-def.js';
import { Operation, type Value } from './operation.js';

/** Functions that call each other twice unfold exponentially, so all work on a graph is counted. */
const MOST_STEPS = 2_000_000;

/** A function names an output by its argument, and these ops have several. */
const OUTPUT_NAMES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^TopKV2$/, ['values', 'indices']],
  [
    /^FusedBatchNorm/,
    ['y', 'batch_mean', 'batch_variance', 'reserve_space_1', 'reserve_space_2', 'reserve_space_3'],
  ],
  [/SoftmaxCrossEntropyWithLogits$/, ['loss', 'backprop']],
  [/^StatelessRandomGetKeyCounter$/, ['key', 'counter']],
  [/^TensorListPopBack$/, ['output_handle', 'tensor']],
  [/^TensorListConcatV2$/, ['tensor', 'lengths']],
  [/^TensorArrayV3$/, ['handle', 'flow']],
  [/^TensorArrayConcatV3$/, ['value', 'lengths']],
  [/^Switch$/, ['output_false', 'output_true']],
  [/^Merge$/, ['output', 'value_index']],
];

/** What all the scopes of a file share. */
class Library {
  readonly functions = new Map<string, FunctionDef>();
  /** The keys and the values that each hash table is filled with. */
  readonly tables = new Map<Operation, readonly Value[]>();
  #steps = 0;

  spend(steps: number): void {
    if ((this.#steps += steps) > MOST_STEPS)
      throw tooLarge('its graph is too large once its functions are inlined');
  }
}

export class Scope {
  readonly operations = new Map<string, Operation>();
  readonly #args: ReadonlyMap<string, Value>;

  private constructor(
    readonly library: Library,
    nodes: readonly NodeDef[],
    readonly depth: number,
    args: ReadonlyMap<string, Value>,
  ) {
    this.#args = args;
    library.spend(5 * (nodes.length + args.size + 1));
    for (const node of nodes) {
      if (this.operations.has(node.name)) throw damaged(`two nodes are named ${quoted(node.name)}`);
      this.operations.set(node.name, new Operation(node, this));
    }
  }

  static of({ node, library: stored }: GraphDef): Scope {
    const library = new Library();
    for (const f of stored?.function ?? []) library.functions.set(f.signature?.name ?? '', f);
    return new Scope(library, node, 0, new Map());
  }

  function(name: string): FunctionDef {
    const f = this.library.functions.get(name);
    if (f) return f;
    throw damaged(`it calls the function ${quoted(name)}, which it does not hold`);
  }

  /** A new copy of a function's nodes. `effects` are those that must run although no result needs them. */
  call(name: string, args: readonly Value[]): { results: Value[]; effects: Operation[] } {
    const { signature, nodeDef, ret, controlRet } = this.function(name);
    const { inputArg = [], outputArg = [] } = signature ?? {};
    if (this.depth >= DEEPEST)
      throw damaged(`the function ${quoted(name)} calls itself, or calls nest more than ${DEEPEST} deep`);
    if (args.length !== inputArg.length)
      throw damaged(
        `the function ${quoted(name)} takes ${inputArg.length} values, but is given ${args.length}`,
      );
    const byName = new Map(inputArg.map((arg, i) => [arg.name, args[i]]));
    this.library.spend(outputArg.length + controlRet.size);
    const inner = new Scope(this.library, nodeDef, this.depth + 1, byName);
    return {
      results: outputArg.map((arg) => inner.value(ret.get(arg.name) ?? arg.name)),
      effects: [...controlRet.values()].flatMap((node) => inner.operations.get(node) ?? []),
    };
  }

  /** A node that the file does not have. */
  made(op: string, name: string, inputs: readonly Value[] = []): Operation {
    const operation = new Operation({ name, op, input: [], attr: new Map() }, this);
    [operation.inputs, operation.isLowered] = [inputs, true];
    return operation;
  }

  /** A graph writes `node:1`, and a function `node:argument:1`. */
  find(reference: string): Value | undefined {
    const arg = this.#args.get(reference);
    if (arg) return arg;
    const [name, ...rest] = reference.split(':');
    const operation = this.operations.get(name);
    const place = /^\d+$/.test(rest.at(-1) ?? '') ? Number(rest.pop()) : 0;
    if (!operation || rest.length > Number(this.depth > 0)) return undefined;
    const names =
      rest.length > 0 ? OUTPUT_NAMES.find(([op]) => op.test(operation.definition.op))?.[1] : undefined;
    return operation.output(Math.max(names?.indexOf(rest[0]) ?? 0, 0) + place);
  }

  value(reference: string): Value {
    const value = this.find(reference);
    if (value) return value;
    throw damaged(`it refers to ${quoted(reference)}, which is not in its graph`);
  }

  inputsOf({ definition: { input } }: Operation): Value[] {
    this.library.spend(input.length);
    return input.filter((name) => !name.startsWith('^')).map((name) => this.value(name));
  }

  controlsOf({ definition: { input } }: Operation): Operation[] {
    return input.flatMap((name) => (name.startsWith('^') ? (this.operations.get(name.slice(1)) ?? []) : []));
  }
}
