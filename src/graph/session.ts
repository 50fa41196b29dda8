// Runs the parts of a graph that a caller asks for.

import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import { tidy } from '../core/tidy.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { passesOf, type PassOptions } from '../trace/optimizers.js';
import { feedsOf, type Feeds } from './feeds.js';
import { FetchList, type Fetched, type Fetches } from './fetches.js';
import { Graph } from './graph.js';
import type { Reference } from './node.js';
import { PartialRun, type PartialRunOptions } from './partial-run.js';
import { Plans } from './plans.js';

export interface SessionOptions {
  /** `false` switches the optimizer off, and an object the passes that it names. */
  readonly passes?: PassOptions;
}

export interface RunOptions {
  /** Nodes to run for their effects, such as assignments. */
  readonly targets?: readonly Reference[];
}

/** Runs parts of a graph, nodes that are added later included. Each part is traced once for each signature, as with `jit`. */
export class Session {
  readonly #plans: Plans;

  constructor(
    readonly graph: Graph,
    options?: SessionOptions | null,
  ) {
    this.#plans = checking('Session', () => {
      if (!(graph instanceof Graph)) throw invalid(`expected a Graph, not ${show(graph)}`);
      return new Plans(graph, passesOf(optionsOf(options, ['passes']).passes));
    });
  }

  /** Runs only what the fetches and the targets need, and gives tensors that are nested as the fetches are. */
  run<const F extends Fetches>(fetches: F, feeds?: Feeds | null, options?: RunOptions | null): Fetched<F> {
    const { graph } = this;
    const work = (): Fetched<F> => {
      const { targets: given = [] } = optionsOf(options, ['targets']);
      const targets = listOf('the targets', given).map((target) => graph.node(target));
      const [wanted, values] = [new FetchList(graph, fetches), feedsOf(graph, feeds)];
      return wanted.from(this.#plans.run(values, wanted.outputs, targets));
    };
    return checking('run', () => tidy(work));
  }

  /** Declares a run that is fed and fetched in several steps. */
  partialRun(options: PartialRunOptions): PartialRun {
    return checking('partialRun', () => new PartialRun(this.#plans, options));
  }

  /** Frees its traces. A later run traces again. */
  dispose(): void {
    this.#plans.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}
