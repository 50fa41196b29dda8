// The nodes that a session's graph is extended by: those of a variable, and those of a traced function.

import type { Variable } from '../../core/variable.js';
import type { Operation, Value } from '../../models/tensorflow/export/block.js';
import { Library, nodeOf, specAttrs, type References } from '../../models/tensorflow/export/library.js';
import { Names } from '../../models/tensorflow/export/names.js';
import type { Draws } from '../../models/tensorflow/export/rules/rule.js';
import { blockOf, type Constants } from '../../models/tensorflow/export/translate.js';
import type { NodeDef } from '../../models/tensorflow/model_pb.js';
import type { Spec } from '../../protocol/shape.js';
import type { TracedFunction } from '../../trace/traced-function.js';
import type { Extension } from './master.js';

/** The names of a variable's nodes, and its task. */
export type VariableNodes = Readonly<Record<'handle' | 'feed' | 'assign' | 'read' | 'task', string>>;

/** The names of the nodes that one call of a function feeds, fetches and runs. */
export interface FunctionNodes {
  /** For the function's tensors, and then for the key and the call number at which its random numbers start. */
  readonly feeds: readonly string[];
  readonly fetches: readonly string[];
  readonly targets: readonly string[];
}

const onTask = (device: string, node: NodeDef): NodeDef => ({ ...node, device });

export class Graphs {
  readonly #names = new Names();
  readonly #library = new Library();
  readonly #taskOf: (device: string | undefined) => string;

  constructor(taskOf: (device: string | undefined) => string) {
    this.#taskOf = taskOf;
  }

  ofVariable(variable: Variable, device: string | undefined): [VariableNodes, NodeDef[]] {
    const task = this.#taskOf(device);
    const handle = this.#names.take(String(variable.name || 'variable'));
    const [feed, assign, read] = ['feed', 'assign', 'read'].map((role) =>
      this.#names.take(`${handle}/${role}`),
    );
    const { dtype, shape } = specAttrs(variable);
    const nodes = [
      nodeOf({ name: 'VarHandleOp', attrs: { dtype, shape, shared_name: handle } }, handle),
      nodeOf({ name: 'Placeholder', attrs: { dtype, shape } }, feed),
      nodeOf({ name: 'AssignVariableOp', attrs: { dtype } }, assign, [handle, feed]),
      nodeOf({ name: 'ReadVariableOp', attrs: { dtype } }, read, [handle]),
    ];
    return [{ handle, feed, assign, read, task }, nodes.map((node) => onTask(task, node))];
  }

  /** Its ops go into the graph itself rather than a function, since the master splits only the graph among the tasks. */
  ofFunction(
    name: string,
    traced: TracedFunction,
    variables: ReadonlyMap<Variable, VariableNodes>,
    constants: Constants,
  ): [FunctionNodes, Extension] {
    const specs: Spec[] = traced.body.inputs.slice(0, traced.body.inputs.length - traced.captures.length);
    const draws: Draws = { key: { type: 'int32' }, call: { type: 'int32' } };
    const block = blockOf(traced, [...variables.keys()], constants, () => draws);
    const resources = new Map(
      [...variables.values()].map((nodes, i) => [block.parameters[specs.length + i], nodes]),
    );
    const fed = [...block.parameters.slice(0, specs.length), draws.key, draws.call];
    specs.push({ dtype: 'int32', shape: [2] }, { dtype: 'int32', shape: [] });

    const references: References = new Map(
      [...resources].map(([resource, { handle }]) => [resource, handle]),
    );
    const named = (key: Value | Operation): string => references.get(key)!;
    const placeholders = fed.map((value, i) => {
      references.set(value, this.#names.take(`${name}/input`));
      return onTask(
        this.#taskOf(undefined),
        nodeOf({ name: 'Placeholder', attrs: specAttrs(specs[i]) }, named(value)),
      );
    });
    const done = Object.assign(block.add('NoOp', []), { after: block.effects });
    const nameOf = (op: Operation): string =>
      this.#names.take([name, op.label, op.name].filter(Boolean).join('/'));
    // An op that reads or assigns a variable runs on that variable's task.
    const tasks = block.operations.map((op) => resources.get(op.inputs[0])?.task ?? this.#taskOf(op.device));
    const nodes = this.#library.nodesOf(block, references, nameOf).map((node, i) => onTask(tasks[i], node));
    return [
      { feeds: fed.map(named), fetches: block.results.map(named), targets: [named(done)] },
      { nodes: [...placeholders, ...nodes], functions: this.#library.functions.splice(0) },
    ];
  }
}
