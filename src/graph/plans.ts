// A session's cache of plans. A plan is the jitted function for one combination of feeds, fetches and targets.

import { reserveDraws } from '../core/draws.js';
import type { Tensor } from '../core/tensor.js';
import { jit, type Jitted } from '../trace/jit.js';
import type { PassOptions } from '../trace/optimizers.js';
import { evaluate, type GraphProgram } from './evaluate.js';
import type { Graph } from './graph.js';
import { byPosition, type Node, type Output } from './node.js';
import { checkVariablesUnfed, prune } from './pruning.js';
import { recentlyUsed } from './recently-used.js';

export type Executable = Jitted<[inputs: readonly Tensor[]], Tensor[]>;

type Values = ReadonlyMap<Output, Tensor>;

const MAX_PLANS = 64;

const sorted = (outputs: Iterable<Output>): Output[] =>
  [...new Set(outputs)].sort((a, b) => byPosition(a.node, b.node) || a.index - b.index);

const keyOfOutputs = (outputs: readonly Output[]): string =>
  outputs.map(({ node, index }) => `${node.position}:${index}`).join();

const keyOfNodes = (nodes: readonly Node[]): string =>
  [...new Set(nodes)]
    .sort(byPosition)
    .map(({ position }) => position)
    .join();

/** The caller's scope frees the tensors that a run gives. */
export class Plans {
  /** Least recently used first. */
  readonly #plans = new Map<string, Executable>();
  readonly #passes: PassOptions;

  constructor(
    readonly graph: Graph,
    passes: PassOptions,
  ) {
    this.#passes = passes;
  }

  /** Runs all that the fetches and the targets need. */
  run(values: Values, fetches: readonly Output[], targets: readonly Node[]): Values {
    return this.#execute(values, fetches, `for ${keyOfNodes(targets)}`, () => {
      const fed = new Set(values.keys());
      const nodes = prune(fed, fetches, targets);
      checkVariablesUnfed(nodes, fed);
      return nodes;
    });
  }

  /** Runs these nodes and no others. */
  runOnly(values: Values, fetches: readonly Output[], nodes: readonly Node[]): Values {
    return this.#execute(values, fetches, `only ${keyOfNodes(nodes)}`, () => nodes);
  }

  dispose(): void {
    for (const plan of this.#plans.values()) plan.dispose();
    this.#plans.clear();
  }

  #execute(values: Values, wanted: readonly Output[], kind: string, nodesOf: () => readonly Node[]): Values {
    const [feeds, fetches] = [sorted(values.keys()), sorted(wanted)];
    const key = `${keyOfOutputs(feeds)} ${keyOfOutputs(fetches)} ${kind}`;
    const plan = recentlyUsed(this.#plans, MAX_PLANS, key, () =>
      this.#compile({ feeds, nodes: nodesOf(), fetches }),
    );
    const results = plan(feeds.map((feed) => values.get(feed)!));
    return new Map(fetches.map((fetch, i) => [fetch, results[i]]));
  }

  #compile(program: GraphProgram): Executable {
    const run = (inputs: readonly Tensor[]): Tensor[] =>
      evaluate(program, inputs, reserveDraws(this.graph.draws));
    return jit(run, { name: 'the session', passes: this.#passes });
  }
}
