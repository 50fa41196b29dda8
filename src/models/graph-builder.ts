// Builds the `Graph` of a model, or of one of its branches and loops, from foreign nodes.

import { upload } from '../core/operands.js';
import { tidy } from '../core/tidy.js';
import { onlyNumberIn, type Flattened } from '../core/values.js';
import { Variable } from '../core/variable.js';
import { frozenCopy, type Attributes } from '../graph/attributes.js';
import { Graph } from '../graph/graph.js';
import type { Output } from '../graph/node.js';
import { Constant } from '../graph/ops/constant.js';
import type { PartialSpec } from '../graph/partial-shape.js';
import { damaged, quoted } from '../io/errors.js';
import { isFloat } from '../protocol/dtype.js';
import { bytesOf } from '../protocol/shape.js';
import type { Body, ForeignNode, Value } from './foreign-graph.js';
import { LARGEST } from './shapes/known.js';

/** A constant with more floats than this is uploaded once, rather than with each trace. */
const LARGEST_ON_PAGE = 1024;

/** A format extends this class to say what each of its nodes becomes. */
export abstract class GraphBuilder<Node extends ForeignNode> {
  readonly graph = new Graph();
  readonly #outputs = new Map<Value, Output>();

  /** `isNested` is true for a branch or a loop. */
  constructor(protected readonly isNested: boolean) {}

  /** Adds what the node becomes, and gives its outputs. */
  protected abstract translate(node: Node): readonly Output[];

  addParameter(values: readonly Value[], name: string, { dtype, shape }: PartialSpec): Output {
    const output = this.graph.placeholder(dtype, shape, { name: this.graph.uniqueName(name) });
    for (const value of values) this.#outputs.set(value, output);
    return output;
  }

  /** Adds the nodes of a scheduled body whose parameters have been added, and gives its results. */
  addBody({ nodes, results }: Body<Node>): Output[] {
    for (const node of nodes)
      for (const [index, output] of this.translate(node).entries())
        if (!this.#outputs.has(node.output(index))) this.#outputs.set(node.output(index), output);
    return results.map((result) => this.outputFor(result));
  }

  protected outputFor(value: Value): Output {
    const output = this.#outputs.get(value);
    if (output) return output;
    throw damaged(`node ${quoted(value.node.name)} has no output ${value.index}`);
  }

  protected add(
    op: string,
    name: string,
    inputs: readonly Output[],
    attrs: Attributes = {},
  ): readonly Output[] {
    const node = {
      name: this.graph.uniqueName(name),
      op,
      inputs,
      attrs: frozenCopy(attrs),
      controlInputs: [],
    };
    return this.graph.add(node).outputs;
  }

  protected addWeight(name: string, weight: Variable | Flattened): Output {
    if (weight instanceof Variable) return this.add('Variable', name, [], { variable: weight })[0];
    const { dtype, data } = weight;
    if (data.byteLength < bytesOf(weight)) return this.#addRepeated(name, weight);
    // Nothing would free a tensor in the graph of a branch or a loop, so their constants stay on the page.
    const isOnDevice = data.length > (isFloat(dtype) ? LARGEST_ON_PAGE : LARGEST) && !this.isNested;
    return tidy(() => {
      const value = new Constant(isOnDevice ? upload({ ...weight, data: data.slice() }) : weight);
      try {
        return this.add('Const', name, [], { value })[0];
      } finally {
        value.dispose();
      }
    });
  }

  /** Adds a constant whose `data` holds one value for all of its elements. */
  #addRepeated(name: string, { dtype, shape, data }: Flattened): Output {
    const element = { dtype, shape: [], data };
    const value = onlyNumberIn(element);
    if (value !== undefined) return this.add('fill', name, [], { dtype, shape, value })[0];
    return this.add('broadcastTo', name, [this.addWeight(`${name}/element`, element)], { shape })[0];
  }
}
