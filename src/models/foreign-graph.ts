// A graph in another framework's format, between being read from a file and becoming a `Graph`.

import type { Attributes } from '../graph/attributes.js';
import { damaged, quoted, tooLarge } from '../io/errors.js';

/** One output of a node. Each output has a single `Value`, so values can be compared and used as keys. */
export interface Value<Node = ForeignNode> {
  readonly node: Node;
  readonly index: number;
}

/** A whole model, a branch, or the condition or the body of a loop. */
export interface Body<Node = ForeignNode> {
  readonly name: string;
  /** For each parameter, all the values that stand for it. */
  readonly parameters: readonly (readonly Value<Node>[])[];
  readonly results: readonly Value<Node>[];
  /** Assertions that should be checked whenever the body runs, even if it has no result. */
  readonly assertions?: readonly Node[];
  /** The nodes between the parameters and the results, each after those that it needs. `schedule` fills this in. */
  readonly nodes: readonly Node[];
}

const MOST_STEPS = 2_000_000;

/** Limits the work on one file. Forty small functions that each call the next twice would inline to 2 ** 40 nodes. */
export class Budget {
  #steps = 0;

  spend(steps: number): void {
    if ((this.#steps += steps) > MOST_STEPS)
      throw tooLarge('its graph is too large once its functions are inlined');
  }
}

/** A format extends this class to say how a node is read from its files. */
export abstract class ForeignNode {
  inputs: readonly Value<this>[] = [];
  /** Nodes that must run before this one, although it does not read their outputs. */
  controls: readonly this[] = [];
  /** Assertions that should be checked whenever this node runs, in any order. */
  assertions: readonly this[] = [];
  /** The functions of a branch or a loop. */
  bodies: readonly Body<this>[] = [];
  /** The values that take the place of its outputs, as the results of an inlined call do. */
  replacements?: readonly Value<this>[];

  readonly #outputs = new Map<number, Value<this>>();

  constructor(
    readonly name: string,
    public op: string,
    readonly budget: Budget,
  ) {}

  abstract get attrs(): Attributes;

  /**
   * Fills in the fields above, and does nothing when called again. Only the nodes that an output needs are ever
   * linked, so the rest of a file may be unsupported or incomplete.
   */
  abstract link(): void;

  output(index = 0): Value<this> {
    if (!this.#outputs.has(index)) this.#outputs.set(index, { node: this, index });
    return this.#outputs.get(index)!;
  }
}

/** Follows replacements to the value that is really computed, or to the first one among `parameters`. */
export function resolve<Node extends ForeignNode>(
  value: Value<Node>,
  parameters?: ReadonlySet<Value>,
): Value<Node> {
  let at = value;
  while (!parameters?.has(at)) {
    at.node.link();
    const { replacements, name, budget } = at.node;
    if (!replacements) break;
    if (at.index >= replacements.length) throw damaged(`node ${quoted(name)} has no output ${at.index}`);
    budget.spend(1);
    at = replacements[at.index];
  }
  return at;
}

/** The nodes, and those in their branches and loops. */
export const withNested = <Node extends ForeignNode>(nodes: readonly Node[]): Node[] =>
  nodes.flatMap((node) => [node, ...node.bodies.flatMap((body) => withNested(body.nodes))]);
