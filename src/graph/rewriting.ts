// Copies a graph, and lets a function replace each node on the way.

import { checking } from '../core/naming-errors.js';
import { checkFunction } from '../protocol/arguments.js';
import { Copier } from './copier.js';
import type { Graph } from './graph.js';
import { describe, referencesIn, type Node, type Output, type Reference } from './node.js';
import { checkSpecs } from './partial-shape.js';

/**
 * Gives `undefined` to keep a node. Otherwise it gives what takes the place of each of its outputs: values of the new
 * `graph`, such as `inputs`, which are the node's own there. The node's name stays free for its replacement.
 */
export type Rewriter = (
  node: Node,
  inputs: Output[],
  graph: Graph,
) => Reference | readonly Reference[] | undefined | void;

/** Fills `graph`, which must be empty, and gives it back. */
export function rewrite(graph: Graph, source: Graph, visit: Rewriter): Graph {
  checking('rewrite', () => checkFunction(visit));
  const { nodes } = source;
  const copier = new Copier(graph, source);
  const replace = (node: Node, given: Reference | readonly Reference[]): void => {
    const outputs = referencesIn(given).map((reference) => graph.output(reference));
    checkSpecs('output', outputs, node.outputs);
    const controlInputs = copier.controlInputsOf(node);
    // A replacement must wait for whatever the node waited for.
    const ordered = outputs.map((x) =>
      controlInputs.length > 0 ? graph.op('identity', [x], null, { controlInputs }) : x,
    );
    node.outputs.forEach((output, i) => copier.replace(output, ordered[i], node.name));
    copier.controls.set(node, [...controlInputs, ...outputs.map((output) => output.node)]);
  };
  graph.reserved = new Set(nodes.map(({ name }) => name));
  graph.atomically(() => {
    for (const f of source.functions.values()) graph.addFunction(f);
    for (const node of nodes) {
      const given = visit(node, copier.inputsOf(node), graph);
      if (given == null) copier.copy(node);
      else checking(`the replacement of ${describe(node)}`, () => replace(node, given));
    }
  });
  graph.reserved = undefined;
  return graph;
}
