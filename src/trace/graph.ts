// The one form that a graph has, whether it was traced, built by hand or loaded.

import type { Device } from '../core/device.js';
import type { Origin } from '../core/origin.js';
import type { DType } from '../protocol/dtype.js';
import type { Quantization } from '../protocol/quantization.js';
import type { Shape } from '../protocol/shape.js';

/** One value of a graph. In a trace its sizes are all known. */
export interface Output<S = Shape> {
  readonly node: GraphNode<S>;
  readonly index: number;
  readonly dtype: DType;
  readonly shape: S;
  /** @internal */
  readonly quantization?: Quantization;
}

export interface Placing {
  /** The public op that it is a part of, for error messages. */
  readonly label: string;
  readonly origin?: Origin;
  readonly device?: Device;
  /** Whether it was hidden from the tapes around the trace, as the arithmetic of an assignment is. */
  readonly isHidden?: boolean;
}

/** `op` is a primitive, `'Placeholder'` or `'CustomGradient'`. */
export class GraphNode<S = Shape> {
  readonly outputs: readonly Output<S>[];

  /** @internal */
  constructor(
    readonly op: string,
    readonly attrs: unknown,
    readonly inputs: readonly Output<S>[],
    specs: readonly Omit<Output<S>, 'node' | 'index'>[],
    /** @internal */
    readonly placing: Placing,
  ) {
    this.outputs = specs.map(({ dtype, shape, quantization }, index) => ({
      node: this,
      index,
      dtype,
      shape,
      quantization,
    }));
  }
}

/** A function as a graph. Its nodes come after their inputs, and its placeholders are not among them. */
export interface Body {
  readonly inputs: readonly Output[];
  readonly nodes: readonly GraphNode[];
  readonly outputs: readonly Output[];
  /** How far one run moves the random stream. */
  readonly draws: number;
}

/** The nodes that `outputs`, or a node that `mustStay`, depend on. */
export function ancestorsOf<S>(
  nodes: readonly GraphNode<S>[],
  outputs: readonly Output<S>[],
  mustStay?: (node: GraphNode<S>) => boolean,
): GraphNode<S>[] {
  const needed = new Set(outputs.map(({ node }) => node));
  for (const node of nodes.toReversed()) {
    if (!needed.has(node) && !mustStay?.(node)) continue;
    needed.add(node);
    for (const input of node.inputs) needed.add(input.node);
  }
  return nodes.filter((node) => needed.has(node));
}

/** Replaces each node with the values that `visit` gives for it. They may come from new nodes. */
export function rewrite(body: Body, visit: (node: GraphNode) => readonly Output[] | undefined): Body {
  const replacements = new Map<Output, Output>();
  const now = (output: Output): Output => replacements.get(output) ?? output;
  const nodes = new Set<GraphNode>();
  const add = (node: GraphNode): void => {
    if (node.op === 'Placeholder' || nodes.has(node)) return;
    for (const input of node.inputs) add(input.node);
    nodes.add(node);
  };
  for (const old of body.nodes) {
    const isUnchanged = old.inputs.every((input) => !replacements.has(input));
    const node = isUnchanged
      ? old
      : new GraphNode(old.op, old.attrs, old.inputs.map(now), old.outputs, old.placing);
    (visit(node) ?? node.outputs).forEach((output, i) => {
      if (output !== old.outputs[i]) replacements.set(old.outputs[i], output);
      add(output.node);
    });
    if (node.outputs.length === 0) nodes.add(node);
  }
  return { ...body, nodes: [...nodes], outputs: body.outputs.map(now) };
}
