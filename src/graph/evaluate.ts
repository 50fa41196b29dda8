// Runs nodes by calling ordinary ops. Under jit, that is all that a session or a function needs for an executor.

import { context, withRecorders } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import type { Tensor } from '../core/tensor.js';
import { invalid } from '../protocol/status.js';
import { startingAt, type Stream } from '../protocol/stream.js';
import { quoted } from './names.js';
import { byPosition, describe, type Node, type Output } from './node.js';
import { variableInputs } from './ops/variables.js';
import { checkSpecs } from './partial-shape.js';

export interface Program {
  readonly feeds: readonly Output[];
  /** In the order of the graph. */
  readonly nodes: readonly Node[];
  readonly fetches: readonly Output[];
}

/** The nodes that must run for the fetches and the targets. One whose outputs are all fed counts as having run. */
export function prune(
  fed: ReadonlySet<Output>,
  fetches: readonly Output[],
  targets: readonly Node[] = [],
): Node[] {
  const needed = new Set<Node>();
  const needValue = (output: Output): unknown => fed.has(output) || needed.add(output.node);
  const needNode = (node: Node): unknown =>
    (node.outputs.length > 0 && node.outputs.every((output) => fed.has(output))) || needed.add(node);
  fetches.forEach(needValue);
  targets.forEach(needNode);
  for (const { inputs, controlInputs } of needed) {
    inputs.forEach(needValue);
    controlInputs.forEach(needNode);
  }
  return [...needed].sort(byPosition);
}

/** A feed gives a value. It cannot stand for the variable that a node assigns. */
export function checkVariablesUnfed(nodes: readonly Node[], fed: ReadonlySet<Output>): void {
  for (const node of nodes) {
    const variable = variableInputs(node).find((input) => fed.has(input));
    if (variable)
      throw invalid(
        `${describe(node)} needs the variable ${quoted(variable.name)} itself, not a value for it`,
      );
  }
}

/** Its random ops draw from `base` on. Every tensor that it makes is left to the caller's scope. */
export function evaluate(
  { feeds, nodes, fetches }: Program,
  inputs: readonly Tensor[],
  base: Stream,
): Tensor[] {
  const values = new Map(feeds.map((feed, i) => [feed, inputs[i]]));
  const valuesOf = (outputs: readonly Output[]): Tensor[] => outputs.map((output) => values.get(output)!);
  const { recorders } = context;
  for (const node of nodes) {
    const { kernel, placing, outputs } = node;
    const run = (): void => {
      const results = kernel.run(valuesOf(node.inputs), startingAt(base, { call: node.stream }));
      checkSpecs('output', results, outputs);
      outputs.forEach((output, i) => values.has(output) || values.set(output, results[i]));
    };
    checking(describe(node), () =>
      withRecorders(placing.isHidden ? [] : recorders, () => labelled(placing.label, run)),
    );
  }
  return valuesOf(fetches);
}
