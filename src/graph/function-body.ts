// The working part of a GraphFunction: its nodes, its gradient, and how they run. Ops that call functions need only this.

import { withRules } from '../autodiff/custom-grad.js';
import { reserveDraws } from '../core/draws.js';
import { constant } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { GradwireError, invalid } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { DEEPEST } from './attributes.js';
import { evaluate, type GraphProgram } from './evaluate.js';
import type { Graph, GraphFunction } from './graph.js';
import { quoted } from './names.js';
import { describe, type Output } from './node.js';
import type { Effects } from './ops/definition.js';
import { checkSpecs } from './partial-shape.js';

export const isGraphFunction = (value: unknown): value is GraphFunction =>
  (value as Partial<GraphFunction> | null | undefined)?.body instanceof FunctionBody;

/** How deep calls nest inside a node that calls these functions. */
export function depthOfCall(...functions: GraphFunction[]): number {
  const depth = 1 + Math.max(...functions.map(({ body }) => body.effects.depth));
  if (depth > DEEPEST) throw invalid(`functions call each other more than ${DEEPEST} deep`);
  return depth;
}

export class FunctionBody {
  /** The nodes that the graph had when the function was made. */
  readonly program: GraphProgram;
  effects: Required<Effects>;
  gradient: GraphFunction | undefined;
  /** Set once a graph or another function uses it. From then on it must not change. */
  isInUse = false;

  constructor(
    readonly name: string,
    graph: Graph,
    inputs: readonly Output[],
    outputs: readonly Output[],
  ) {
    const fed = new Set(inputs.map(({ node }) => node));
    if (fed.size < inputs.length || inputs.some(({ node }) => node.op !== 'Placeholder'))
      throw invalid('the inputs of a function must be placeholders, none of them twice');
    const nodes = graph.nodes.filter((node) => !fed.has(node));
    const unfed = nodes.find(({ op }) => op === 'Placeholder');
    if (unfed) throw invalid(`${describe(unfed)} must be among the inputs`);
    this.program = { feeds: Object.freeze(inputs), nodes, fetches: Object.freeze(outputs) };
    this.effects = {
      draws: graph.draws,
      usesVariables: nodes.some(({ prepared }) => prepared.usesVariables),
      depth: nodes.reduce((deepest, { prepared }) => Math.max(deepest, prepared.depth ?? 0), 0),
    };
  }

  setGradient(gradient: GraphFunction): void {
    const { feeds: inputs, fetches: outputs } = this.program;
    if (this.gradient)
      throw invalid(`${quoted(this.name)} has the gradient ${quoted(this.gradient.name)} already`);
    if (this.isInUse)
      throw new GradwireError('FAILED_PRECONDITION', `${quoted(this.name)} is in use already`);
    checkSpecs('input', gradient.inputs, [...inputs, ...outputs]);
    checkSpecs('output', gradient.outputs, inputs);
    this.effects = { ...this.effects, depth: Math.max(this.effects.depth, depthOfCall(gradient)) };
    gradient.body.isInUse = true;
    this.gradient = gradient;
  }

  /** Runs the nodes inside the caller's trace. Random ops draw from `base` on. */
  run(inputs: readonly Tensor[], base: Stream): Tensor[] {
    checkSpecs('input', inputs, this.program.feeds);
    const values = evaluate(this.program, inputs, base);
    const backward = this.gradient?.body;
    if (!backward) return values;
    const gradient: Rules['gradient'] = (_, xs, { dys, outputs }) =>
      backward.run(
        [...xs, ...dys.map((dy, i) => dy ?? constant(outputs[i], 0))],
        reserveDraws(backward.effects.draws),
      );
    return withRules(this.name, inputs, values, { saves: 'inputs', gradient });
  }
}
