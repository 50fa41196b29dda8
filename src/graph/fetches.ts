// The values that a run is asked for.

import { Tensor } from '../core/tensor.js';
import { Nesting } from '../trace/nesting.js';
import type { Graph } from './graph.js';
import type { Output, Reference } from './node.js';

/** An output, or arrays and objects of outputs. */
export type Fetches = Reference | readonly Fetches[] | { readonly [key: string]: Fetches };

/** The same nesting, with a tensor for each output. */
export type Fetched<F> = F extends Reference ? Tensor : { -readonly [Key in keyof F]: Fetched<F[Key]> };

export class FetchList<F> {
  readonly outputs: readonly Output[];
  readonly #nesting: Nesting;

  constructor(graph: Graph, fetches: F) {
    this.#nesting = new Nesting(fetches);
    this.outputs = this.#nesting.leaves.map((leaf) => graph.output(leaf as Reference));
  }

  /** Each result is a tensor of its own, even if an output is asked for twice. */
  from(values: ReadonlyMap<Output, Tensor>): Fetched<F> {
    return this.#nesting.with(
      this.outputs.map((output) => new Tensor(values.get(output)!.handle)),
    ) as Fetched<F>;
  }
}
