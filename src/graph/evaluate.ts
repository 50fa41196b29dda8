// Runs nodes by calling ordinary ops. Sessions and functions do this under `jit`, so they need no executor of their own.

import { context, withRecorders } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import type { Tensor } from '../core/tensor.js';
import { startingAt, type Stream } from '../protocol/stream.js';
import { describe, type Node, type Output } from './node.js';
import { checkSpecs } from './partial-shape.js';

/** The part of a graph that one run computes. */
export interface GraphProgram {
  readonly feeds: readonly Output[];
  /** In the order of the graph. */
  readonly nodes: readonly Node[];
  readonly fetches: readonly Output[];
}

/** Gives the values of the fetches. Random ops draw from `base` on. The caller's scope frees the tensors. */
export function evaluate(
  { feeds, nodes, fetches }: GraphProgram,
  inputs: readonly Tensor[],
  base: Stream,
): Tensor[] {
  const values = new Map(feeds.map((feed, i) => [feed, inputs[i]]));
  for (const node of nodes) evaluateNode(node, values, base);
  return fetches.map((fetch) => values.get(fetch)!);
}

/** Takes the node's inputs from `values`, and adds those of its outputs that were not fed. */
export function evaluateNode(node: Node, values: Map<Output, Tensor>, base: Stream): void {
  const { prepared, placing, inputs, outputs } = node;
  const run = (): void => {
    const results = prepared.run(
      inputs.map((input) => values.get(input)!),
      startingAt(base, { call: node.stream }),
    );
    checkSpecs('output', results, outputs);
    outputs.forEach((output, i) => values.has(output) || values.set(output, results[i]));
  };
  checking(describe(node), () =>
    withRecorders(placing.isHidden ? [] : context.recorders, () => labelled(placing.label, run)),
  );
}
