// Copies nodes from one graph to another, and remembers what became of each.

import { sameShape } from '../protocol/shape.js';
import type { Graph } from './graph.js';
import { draftOf, type Node, type NodeDraft, type Output } from './node.js';
import { merge } from './partial-shape.js';

export class Copier {
  /** For each original output, its copy or replacement. */
  readonly outputs = new Map<Output, Output>();
  /** For each original node, the nodes that replace it as a control input. */
  readonly controls = new Map<Node, readonly Node[]>();
  /** The copies take their random draws after those of the graph's own nodes, in their original order. */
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

  /**
   * Makes later copies use `replacement` where they used `original`. They may rely on the original's shape. So if less
   * is known of the replacement's, a node called `name/shaped` is added, which checks it in each run.
   */
  replace(original: Output, replacement: Output, name: string): void {
    const { graph } = this;
    const shape = merge(original.shape, replacement.shape);
    let checked = replacement;
    if (shape && !(replacement.shape && sameShape(shape, replacement.shape))) {
      checked = graph.op('identity', [replacement], null, { name: graph.uniqueName(`${name}/shaped`) });
      checked.setShape(shape);
    }
    this.outputs.set(original, checked);
  }

  /** Adds a copy of the node. An output that `replace` was called for keeps its replacement. */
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
