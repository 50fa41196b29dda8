// Imports the nodes of one graph into another.

import { optionsOf } from '../protocol/arguments.js';
import { GradwireError, invalid } from '../protocol/status.js';
import { Copier } from './copier.js';
import { entriesOf } from './feeds.js';
import type { Graph } from './graph.js';
import { nameOf, quoted } from './names.js';
import type { Output, Reference } from './node.js';
import { showSpec, specsAgree } from './partial-shape.js';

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

function findOutput(graph: Graph, name: string): Output | undefined {
  try {
    return graph.output(name);
  } catch (error) {
    if (error instanceof GradwireError && error.code !== 'INVALID_ARGUMENT') return undefined;
    throw error;
  }
}

export function importGraph(graph: Graph, source: Graph, options?: ImportOptions | null): Imported {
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
    copier.replace(original, replacement, start + original.node.name);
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
