// Importing one graph into another, and rewriting a graph.

import { checking } from '../core/naming-errors.js';
import { checkFunction, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { Copier } from './copier.js';
import { entriesOf } from './feeds.js';
import { Graph } from './graph.js';
import { nameOf, quoted } from './names.js';
import { describe, type Node, type Output, type Reference } from './node.js';
import { checkSpecs, merge, showSpec, specsAgree } from './partial-shape.js';

export interface ImportOptions {
  /** Goes before each name, with a slash. */
  readonly prefix?: string;
  /** Values of this graph that take the place of the other's, by their names there. */
  readonly inputMap?: Readonly<Record<string, Reference>> | ReadonlyMap<string, Reference>;
}

export interface Imported {
  /** The keys of `inputMap` that name nothing in the other graph. */
  readonly unusedInputs: string[];
}

/**
 * Gives `undefined` to keep a node. Otherwise it gives what takes the place of each of its outputs: values of the new
 * `graph`, such as `inputs`, which are the node's own there. The node's name stays free for its replacement.
 */
export type Rewriter = (
  node: Node,
  inputs: Output[],
  graph: Graph,
) => Reference | readonly Reference[] | undefined | void;

export const referencesIn = (given: Reference | readonly Reference[]): Reference[] =>
  Array.isArray(given) ? Array.from(given as Reference[]) : [given as Reference];

/** The nodes after `original` may rely on its shape, so a replacement of which less is known is checked in each run. */
function standInFor(original: Output, replacement: Output, graph: Graph, name: string): Output {
  const shape = merge(original.shape, replacement.shape);
  if (!shape || (replacement.shape && sameShape(shape, replacement.shape))) return replacement;
  const checked = graph.op('identity', [replacement], null, { name: graph.uniqueName(`${name}/shaped`) });
  checked.setShape(shape);
  return checked;
}

function findOutput(graph: Graph, name: string): Output | undefined {
  try {
    return graph.output(name);
  } catch (error) {
    if (error instanceof GradwireError && error.code !== 'INVALID_ARGUMENT') return undefined;
    throw error;
  }
}

export function importGraph(graph: Graph, source: Graph, options?: ImportOptions | null): Imported {
  if (!(source instanceof Graph))
    throw invalid(`expected a Graph, not ${show(source)}. For JSON, use Graph.parse`);
  const { prefix = '', inputMap = {} } = optionsOf(options, ['prefix', 'inputMap']);
  const start = prefix === '' ? '' : `${nameOf(prefix, 'the prefix').replace(/\/$/, '')}/`;
  const [nodes, copier, unusedInputs] = [source.nodes, new Copier(graph, source), [] as string[]];
  for (const [name, reference] of entriesOf('inputMap', inputMap)) {
    const [original, replacement] = [findOutput(source, name), graph.output(reference)];
    if (!original) {
      unusedInputs.push(name);
      continue;
    }
    if (!specsAgree(original, replacement))
      throw invalid(`${quoted(name)} is ${showSpec(original)}, but is mapped to ${showSpec(replacement)}`);
    copier.outputs.set(original, standInFor(original, replacement, graph, start + original.node.name));
  }
  for (const f of source.functions.values()) graph.addFunction(f);
  for (const node of nodes) {
    const mapped = node.op === 'Placeholder' && copier.outputs.get(node.outputs[0]);
    // A placeholder that is mapped keeps its name, and no longer needs a feed.
    copier.copy(node, {
      name: start + node.name,
      ...(mapped && { op: 'identity', attrs: {}, inputs: [mapped] }),
    });
  }
  return { unusedInputs };
}

export function rewrite(source: Graph, visit: Rewriter): Graph {
  checking('rewrite', () => checkFunction(visit));
  const [graph, nodes] = [new Graph(), source.nodes];
  const copier = new Copier(graph, source);
  const replace = (node: Node, given: Reference | readonly Reference[]): void => {
    const outputs = referencesIn(given).map((reference) => graph.output(reference));
    checkSpecs('output', outputs, node.outputs);
    const controlInputs = copier.controlInputsOf(node);
    // A replacement must wait for whatever the node waited for.
    const ordered = outputs.map((x) =>
      controlInputs.length > 0 ? graph.op('identity', [x], null, { controlInputs }) : x,
    );
    node.outputs.forEach((output, i) =>
      copier.outputs.set(output, standInFor(output, ordered[i], graph, node.name)),
    );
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
