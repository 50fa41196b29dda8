// Sorts stored nodes topologically, without recursion, so that a long chain cannot overflow the stack.

import { invalid } from '../../protocol/status.js';
import { OUTPUT_SUFFIX, quoted } from '../names.js';
import type { StoredNode } from './format.js';

const SHOWN_NODES = 8;

/** The nodes, each after those that it depends on, and otherwise in the order that they came in. */
export function inOrder(nodes: readonly StoredNode[]): StoredNode[] {
  const byName = new Map<string, StoredNode>();
  for (const node of nodes) {
    if (byName.has(node.name)) throw invalid(`two nodes are named ${quoted(node.name)}`);
    byName.set(node.name, node);
  }
  const sourcesOf = ({ name, inputs = [], controlInputs = [] }: StoredNode): StoredNode[] =>
    [...inputs, ...controlInputs].map((input) => {
      const source = byName.get(input.replace(OUTPUT_SUFFIX, ''));
      if (source) return source;
      throw invalid(`node ${quoted(name)} takes ${quoted(input)}, which is not in the graph`);
    });

  const [done, begun] = [new Set<StoredNode>(), new Set<StoredNode>()];
  const path: { node: StoredNode; left: StoredNode[] }[] = [];
  const visit = (node: StoredNode): void => {
    if (done.has(node)) return;
    if (begun.has(node)) {
      const cycle = path
        .slice(path.findIndex((step) => step.node === node))
        .map((step) => quoted(step.node.name));
      const shown = cycle.length > SHOWN_NODES ? [...cycle.slice(0, SHOWN_NODES), '...'] : cycle;
      throw invalid(`the graph has a cycle: ${[...shown, cycle[0]].join(' takes ')}`);
    }
    begun.add(node);
    path.push({ node, left: sourcesOf(node).reverse() });
  };
  for (const root of nodes) {
    visit(root);
    while (path.length > 0) {
      const source = path.at(-1)!.left.pop();
      if (source) visit(source);
      else done.add(path.pop()!.node);
    }
  }
  return [...done];
}
