// A Graph's nodes and their outputs. They extend a trace's nodes with names, control inputs and partial shapes.

import { checking } from '../core/naming-errors.js';
import type { DType } from '../protocol/dtype.js';
import { GraphNode } from '../trace/graph.js';
import type { Attributes } from './attributes.js';
import { quoted } from './names.js';
import type { Effects, PreparedOp } from './ops/definition.js';
import { merge, partialShapeOf, type PartialShape } from './partial-shape.js';

/** An output, or its name such as `'split:1'`. A node, or its name, stands for its first output. */
export type Reference = Output | Node | string;

/** One value that a node gives. */
export class Output {
  #shape: PartialShape;

  /** @internal */
  constructor(
    readonly node: Node,
    readonly index: number,
    readonly dtype: DType,
    shape: PartialShape,
  ) {
    this.#shape = Object.freeze(shape);
  }

  /** The node's name, and for an output after the first its index, as in `'split:1'`. */
  get name(): string {
    return this.index === 0 ? this.node.name : `${this.node.name}:${this.index}`;
  }

  get shape(): PartialShape {
    return this.#shape;
  }

  /** Adds to what is known of the shape, for the nodes that are added later. It never removes knowledge, and runs check it. */
  setShape(shape: readonly (number | null)[] | null): void {
    const merged = checking(`the shape of ${quoted(this.name)}`, () =>
      merge(this.#shape, partialShapeOf(shape)),
    );
    this.#shape = Object.freeze(merged);
  }
}

/** All that a node is made from. */
export interface NodeDraft {
  readonly name: string;
  readonly op: string;
  readonly attrs: Attributes;
  readonly inputs: readonly Output[];
  readonly controlInputs: readonly Node[];
  /** The position of its first draw in a run's random stream. The default is after those of all earlier nodes. */
  readonly stream?: number;
  /** Hides it from tapes and from `gradients`. */
  readonly isHidden?: boolean;
  /** What a failure on the device is reported under. The default is the name. */
  readonly label?: string;
}

/** One use of an op in a graph. */
export class Node extends GraphNode<PartialShape> {
  declare readonly attrs: Attributes;
  declare readonly inputs: readonly Output[];
  override readonly outputs: readonly Output[];
  readonly name: string;
  /** The nodes that run before it, although it takes no value from them. */
  readonly controlInputs: readonly Node[];
  /** @internal */
  readonly stream: number;
  /** @internal */
  readonly prepared: PreparedOp;
  /** @internal Its index in the graph, which is higher than that of any node that it depends on. */
  readonly position: number;

  /** @internal */
  constructor(draft: NodeDraft, prepared: PreparedOp, position: number) {
    const { name, op, attrs, inputs, controlInputs, stream = 0, isHidden, label = name } = draft;
    super(op, attrs, Object.freeze(inputs), [], { label, isHidden });
    this.outputs = Object.freeze(
      prepared.outputs.map(({ dtype, shape }, i) => new Output(this, i, dtype, shape)),
    );
    this.name = name;
    this.controlInputs = Object.freeze(controlInputs);
    this.stream = stream;
    this.prepared = prepared;
    this.position = position;
  }

  /** Whether two runs on the same inputs can differ: it reads or assigns a variable, or draws random numbers. */
  get isStateful(): boolean {
    const { draws, usesVariables }: Effects = this.prepared;
    return Boolean(draws || usesVariables);
  }
}

export const describe = ({ name, op }: Pick<NodeDraft, 'name' | 'op'>): string =>
  `node ${quoted(name)} (${op})`;

export const draftOf = ({ name, op, attrs, inputs, controlInputs, stream, placing }: Node): NodeDraft => ({
  name,
  op,
  attrs,
  inputs,
  controlInputs,
  stream,
  ...placing,
});

export const byPosition = (a: Node, b: Node): number => a.position - b.position;

export const referencesIn = (given: Reference | readonly Reference[]): Reference[] =>
  Array.isArray(given) ? Array.from(given as Reference[]) : [given as Reference];
