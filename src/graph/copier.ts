// Copies nodes from one graph to another, and remembers what became of each.

import type { Graph } from './graph.js';
import { draftOf, type Node, type NodeDraft, type Output } from './node.js';

export class Copier {
  readonly outputs = new Map<Output, Output>();
  /** What a control edge from each node turns into. */
  readonly controls = new Map<Node, readonly Node[]>();
  /** The copies draw after the nodes that the graph has, but in the same places among themselves. */
  readonly #firstDraw: number;

  constructor(
    readonly graph: Graph,
    source: Graph,
  ) {
    this.#firstDraw = graph.draws;
    graph.draws += source.draws;
  }

  inputsOf({ inputs }: Node): Output[] {
    return inputs.map((input) => this.outputs.get(input)!);
  }

  controlInputsOf({ controlInputs }: Node): Node[] {
    return [...new Set(controlInputs.flatMap((node) => this.controls.get(node)!))];
  }

  /** An output that has been given a replacement keeps it. */
  copy(node: Node, changes?: Partial<NodeDraft>): Node {
    const draft = draftOf(node);
    const copy = this.graph.add({
      ...draft,
      inputs: this.inputsOf(node),
      controlInputs: this.controlInputsOf(node),
      stream: node.stream + this.#firstDraw,
      label: draft.label === node.name ? undefined : draft.label,
      ...changes,
    });
    node.outputs.forEach((output, i) => {
      copy.outputs[i].setShape(output.shape);
      if (!this.outputs.has(output)) this.outputs.set(output, copy.outputs[i]);
    });
    this.controls.set(node, [copy]);
    return copy;
  }
}
