// What a session's graph is extended by: the nodes of a variable, and those of a traced function.

import type { Variable } from '../../core/variable.js';
import type { Attributes, Block, Operation, Value } from '../../models/tensorflow/export/block.js';
import { Library, nodeOf } from '../../models/tensorflow/export/library.js';
import { Names } from '../../models/tensorflow/export/names.js';
import type { Draws } from '../../models/tensorflow/export/rules/rule.js';
import { blockOf, type Contents } from '../../models/tensorflow/export/translate.js';
import type { Spec } from '../../protocol/shape.js';
import type { TracedFunction } from '../../trace/traced-function.js';
import type { Graph } from './master.js';

/** The names of a variable's nodes, and its task. */
export type Home = Readonly<Record<'handle' | 'feed' | 'assign' | 'read' | 'task', string>>;

export interface Entry {
  /** For the function's tensors, and then for the key and the call at which it starts to draw. */
  readonly feeds: readonly string[];
  readonly fetches: readonly string[];
  readonly targets: readonly string[];
}

const attrsOf = ({ dtype, shape }: Spec): Attributes => ({ dtype: { type: dtype }, shape: { shape } });

export class Graphs {
  readonly #names = new Names();
  readonly #library = new Library();
  readonly #taskOf: (device: string | undefined) => string;

  constructor(taskOf: (device: string | undefined) => string) {
    this.#taskOf = taskOf;
  }

  ofVariable(variable: Variable, device: string | undefined): [Home, Graph] {
    const task = this.#taskOf(device);
    const handle = this.#names.take(String(variable.name || 'variable'));
    const [feed, assign, read] = ['feed', 'assign', 'read'].map((role) =>
      this.#names.take(`${handle}/${role}`),
    );
    const { dtype, shape } = attrsOf(variable);
    const nodes = [
      nodeOf({ name: 'VarHandleOp', attrs: { dtype, shape, shared_name: handle } }, handle, []),
      nodeOf({ name: 'Placeholder', attrs: { dtype, shape } }, feed, []),
      nodeOf({ name: 'AssignVariableOp', attrs: { dtype } }, assign, [handle, feed]),
      nodeOf({ name: 'ReadVariableOp', attrs: { dtype } }, read, [handle]),
    ];
    return [
      { handle, feed, assign, read, task },
      { nodes: nodes.map((node) => ({ ...node, device: task })) },
    ];
  }

  /** Its ops lie in the graph itself, since the master splits only that among the tasks. */
  ofFunction(
    name: string,
    traced: TracedFunction,
    homes: ReadonlyMap<Variable, Home>,
    contents: Contents,
  ): [Entry, Graph] {
    const specs: Spec[] = traced.body.inputs.slice(0, traced.body.inputs.length - traced.captures.length);
    const draws: Draws = { key: { type: 'int32' }, call: { type: 'int32' } };
    const block = blockOf(traced, [...homes.keys()], contents, () => draws);
    const resources = new Map(
      [...homes.values()].map((home, i) => [block.parameters[specs.length + i], home]),
    );
    const fed = [...block.parameters.slice(0, specs.length), draws.key, draws.call];
    specs.push({ dtype: 'int32', shape: [2] }, { dtype: 'int32', shape: [] });

    const references = new Map<Value | Operation, string>();
    for (const [resource, { handle }] of resources) references.set(resource, handle);
    const placeholders = fed.map((value, i) => {
      references.set(value, this.#names.take(`${name}/input`));
      const node = nodeOf({ name: 'Placeholder', attrs: attrsOf(specs[i]) }, references.get(value)!, []);
      return { ...node, device: this.#taskOf(undefined) };
    });
    const done = Object.assign(block.add('NoOp', []), { after: block.effects });
    const nodes = this.#nodesOf(name, block, references, resources);
    const named = (key: Value | Operation): string => references.get(key)!;
    return [
      { feeds: fed.map(named), fetches: block.results.map(named), targets: [named(done)] },
      { nodes: [...placeholders, ...nodes], library: { functions: this.#library.functions.splice(0) } },
    ];
  }

  #nodesOf(
    name: string,
    block: Block,
    references: Map<Value | Operation, string>,
    resources: ReadonlyMap<Value, Home>,
  ): NonNullable<Graph['nodes']> {
    return block.operations.map((op) => {
      const own = this.#names.take([name, op.label, op.name].filter(Boolean).join('/'));
      const closed = this.#library.closed(op);
      const input = [
        ...closed.inputs.map((value) => references.get(value)!),
        ...(op.after ?? []).map((earlier) => `^${references.get(earlier)}`),
      ];
      references.set(op, own);
      op.outputs.forEach((output, i) => references.set(output, `${own}:${i}`));
      return {
        ...nodeOf(closed, own, input),
        device: resources.get(op.inputs[0])?.task ?? this.#taskOf(op.device),
      };
    });
  }
}
