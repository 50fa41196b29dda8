// Finds the nodes that a run needs.

import { invalid } from '../protocol/status.js';
import { quoted } from './names.js';
import { byPosition, describe, type Node, type Output } from './node.js';
import { variableInputs } from './ops/variables.js';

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

/** Refuses a feed for a variable that a node reads again or assigns. Such a node needs the variable, not a value. */
export function checkVariablesUnfed(nodes: readonly Node[], fed: ReadonlySet<Output>): void {
  for (const node of nodes) {
    const variable = variableInputs(node).find((input) => fed.has(input));
    if (variable)
      throw invalid(
        `${describe(node)} needs the variable ${quoted(variable.name)} itself, not a value for it`,
      );
  }
}
