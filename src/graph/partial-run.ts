// A run of a session that is fed and fetched in several steps.

import { DISPOSE } from '../core/disposal.js';
import { reserveDraws } from '../core/draws.js';
import { checking } from '../core/naming-errors.js';
import { Tensor } from '../core/tensor.js';
import { keep, tidy } from '../core/tidy.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import { invalid } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { feedsOf, type Feeds } from './feeds.js';
import { FetchList, type Fetched, type Fetches } from './fetches.js';
import { quoted } from './names.js';
import { describe, type Node, type Output, type Reference } from './node.js';
import { drawingFrom } from './ops/public.js';
import type { Plans } from './plans.js';
import { checkVariablesUnfed, prune } from './pruning.js';

export interface PartialRunOptions {
  readonly feeds?: readonly Reference[];
  readonly fetches?: readonly Reference[];
  /** Each runs in the first step that has all its feeds. */
  readonly targets?: readonly Reference[];
}

/** The feeds, or the fetches, of a partial run. Each is used once. */
class UsedOnce {
  readonly all: ReadonlySet<Output>;
  readonly left: Set<Output>;
  readonly #noun: string;

  constructor(noun: string, outputs: readonly Output[]) {
    this.#noun = noun;
    [this.all, this.left] = [new Set(outputs), new Set(outputs)];
  }

  check(outputs: Iterable<Output>): void {
    for (const output of outputs) {
      if (this.left.has(output)) continue;
      throw invalid(
        `the ${this.#noun} ${quoted(output.name)} ${this.all.has(output) ? 'has been used' : 'was not declared'}`,
      );
    }
  }
}

/** One run in several steps. No node runs twice, and it keeps a value only while a later step may need it. */
export class PartialRun {
  readonly #plans: Plans;
  readonly #feeds: UsedOnce;
  readonly #fetches: UsedOnce;
  readonly #targets: readonly Node[];
  /** Shared by all steps, so that they draw the same random numbers as a single run would. */
  readonly #stream: Stream;
  /** The nodes that have yet to run. It is undefined once the run is finished. */
  #pending: readonly Node[] | undefined;
  /** The values that a later step may need. */
  #kept = new Map<Output, Tensor>();

  /** @internal */
  constructor(plans: Plans, options: PartialRunOptions) {
    const { graph } = plans;
    const { feeds = [], fetches = [], targets = [] } = optionsOf(options, ['feeds', 'fetches', 'targets']);
    this.#plans = plans;
    this.#feeds = new UsedOnce(
      'feed',
      listOf('the feeds', feeds).map((each) => graph.output(each)),
    );
    this.#fetches = new UsedOnce(
      'fetch',
      listOf('the fetches', fetches).map((each) => graph.output(each)),
    );
    this.#targets = listOf('the targets', targets).map((each) => graph.node(each));
    this.#pending = prune(this.#feeds.all, [...this.#fetches.all], this.#targets);
    checkVariablesUnfed(this.#pending, this.#feeds.all);
    const unfed = this.#pending.find(({ op }) => op === 'Placeholder');
    if (unfed) throw invalid(`${describe(unfed)} must be among the feeds`);
    this.#stream = reserveDraws(graph.draws);
  }

  /** Gives some of the feeds and takes some of the fetches. A call that is refused changes nothing. */
  run<const F extends Fetches>(fetches: F, feeds?: Feeds | null): Fetched<F> {
    const work = (): Fetched<F> => {
      const { graph } = this.#plans;
      if (!this.#pending) throw invalid('the partial run is finished');
      const [wanted, given] = [new FetchList(graph, fetches), feedsOf(graph, feeds)];
      this.#feeds.check(given.keys());
      this.#fetches.check(wanted.outputs);
      const nodes = this.#nodesFor(this.#pending, wanted.outputs, given);
      try {
        return wanted.from(this.#step(nodes, wanted.outputs, given));
      } catch (error) {
        this.dispose();
        throw error;
      }
    };
    return checking('run', () => tidy(work));
  }

  /** Frees what it has kept. That happens by itself once every feed and fetch has been used, or if a node fails. */
  dispose(): void {
    this.#pending = undefined;
    this.#keep([]);
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** The pending nodes that this step runs. It throws if a fetch needs a feed that has not been given. */
  #nodesFor(
    pending: readonly Node[],
    fetches: readonly Output[],
    given: ReadonlyMap<Output, Tensor>,
  ): Node[] {
    const { all, left } = this.#feeds;
    const waitsFor = new Map<Node, Output>();
    const missing = (output: Output): Output | undefined =>
      !all.has(output)
        ? waitsFor.get(output.node)
        : left.has(output) && !given.has(output)
          ? output
          : undefined;
    const missingBefore = (node: Node): Output | undefined =>
      waitsFor.get(node) ?? node.outputs.map(missing).find(Boolean);
    for (const node of pending) {
      const feed =
        node.inputs.map(missing).find(Boolean) ?? node.controlInputs.map(missingBefore).find(Boolean);
      if (feed) waitsFor.set(node, feed);
    }
    for (const fetch of fetches) {
      const feed = missing(fetch);
      if (feed)
        throw invalid(
          `${quoted(fetch.name)} depends on the feed ${quoted(feed.name)}, which has not been given`,
        );
    }
    const needed = new Set(
      prune(
        all,
        fetches,
        this.#targets.filter((target) => !waitsFor.has(target)),
      ),
    );
    return pending.filter((node) => needed.has(node));
  }

  #step(
    nodes: readonly Node[],
    fetches: readonly Output[],
    given: ReadonlyMap<Output, Tensor>,
  ): ReadonlyMap<Output, Tensor> {
    const running = new Set(nodes);
    const pending = (this.#pending = this.#pending!.filter((node) => !running.has(node)));
    for (const feed of given.keys()) this.#feeds.left.delete(feed);
    for (const fetch of fetches) this.#fetches.left.delete(fetch);

    const later = new Set([...pending.flatMap(({ inputs }) => inputs), ...this.#fetches.left]);
    const made = [...later].filter((output) => running.has(output.node) && !this.#feeds.all.has(output));
    const known = new Map([...this.#kept, ...given]);
    const results = drawingFrom(this.#stream, () => this.#plans.runOnly(known, [...fetches, ...made], nodes));

    this.#keep([...known, ...results].filter(([output]) => later.has(output)));
    if (this.#feeds.left.size + this.#fetches.left.size === 0) this.dispose();
    return results;
  }

  #keep(values: readonly (readonly [Output, Tensor])[]): void {
    const kept = new Map(
      [...new Map(values)].map(([output, { handle }]) => [output, keep(new Tensor(handle))]),
    );
    for (const tensor of this.#kept.values()) tensor.dispose();
    this.#kept = kept;
  }
}
