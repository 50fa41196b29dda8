// Finds all that a model needs and Gradwire lacks, so that one error can list it before any weight is read.

import { unsupported } from '../io/errors.js';
import type { ForeignNode } from './foreign-graph.js';

/** Says what is not supported about a node, if anything. `isNested` is true inside a branch or a loop. */
type Describe<Node> = (node: Node, isNested: boolean) => string | undefined;

export function findUnsupported<Node extends ForeignNode>(
  nodes: readonly Node[],
  describe: Describe<Node>,
  isNested = false,
): string[] {
  return nodes.flatMap((node) => [
    ...[describe(node, isNested) ?? []].flat(),
    ...node.bodies.flatMap((body) => findUnsupported(body.nodes, describe, true)),
  ]);
}

export function refuseUnsupported(found: readonly string[]): void {
  if (found.length === 0) return;
  throw unsupported(`it needs ops that Gradwire does not support: ${[...new Set(found)].sort().join(', ')}`);
}
