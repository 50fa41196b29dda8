// The values that a run is given.

import { checking } from '../core/naming-errors.js';
import { upload, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import { flatten } from '../core/values.js';
import { isPlainObject } from '../protocol/fields.js';
import { invalid, show } from '../protocol/status.js';
import type { Graph } from './graph.js';
import { quoted } from './names.js';
import type { Output, Reference } from './node.js';
import { showSpec, specsAgree } from './partial-shape.js';

/** Values for any outputs of a graph, by name or in a Map. Plain values take the output's dtype. */
export type Feeds = Readonly<Record<string, TensorLike>> | ReadonlyMap<Reference, TensorLike>;

export function entriesOf<Key, Value>(
  name: string,
  given: ReadonlyMap<Key, Value> | Readonly<Record<string, Value>>,
): [Key | string, Value][] {
  if (given instanceof Map) return [...(given as Map<Key, Value>)];
  if (isPlainObject(given)) return Object.entries(given as Record<string, Value>);
  throw invalid(`${name} must be an object or a Map, not ${show(given)}`);
}

/** The value as a new tensor, which the caller's scope frees. A variable gives its current value. */
export function feedFor(output: Output, value: TensorLike): Tensor {
  return checking(`the value for ${quoted(output.name)}`, () => {
    const source = value instanceof Tensor ? new Tensor(value.handle) : flatten(value, output.dtype, true);
    if (!specsAgree(source, output)) throw invalid(`it must be ${showSpec(output)}, not ${showSpec(source)}`);
    return source instanceof Tensor ? source : upload(source);
  });
}

export function feedsOf(graph: Graph, feeds: Feeds | null | undefined): Map<Output, Tensor> {
  const values = new Map<Output, Tensor>();
  for (const [reference, value] of entriesOf('the feeds', feeds ?? {})) {
    const output = graph.output(reference);
    if (values.has(output)) throw invalid(`${quoted(output.name)} is fed twice`);
    values.set(output, feedFor(output, value));
  }
  return values;
}
