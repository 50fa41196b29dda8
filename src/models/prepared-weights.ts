// What a model computes from its weights alone, such as a filter in the kernels' layout. It is kept from run to run, and
// computed again once one of those weights has been assigned.

import { underSignal } from '../core/cancellation.js';
import { context } from '../core/dispatch.js';
import type { Handle } from '../core/handle.js';
import { onDevice } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { dispose, keep, tidy } from '../core/tidy.js';
import { tracing } from '../core/tracing.js';
import type { Variable } from '../core/variable.js';
import type { Output } from '../graph/node.js';
import type { Plans } from '../graph/plans.js';
import { prune } from '../graph/pruning.js';

export class PreparedWeights {
  readonly #sources: readonly Variable[];
  #values = new Map<Output, Tensor>();
  #madeFrom: readonly Handle[] | undefined;
  #shortages = 0;

  constructor(
    readonly plans: Plans,
    readonly outputs: readonly Output[],
  ) {
    const nodes = prune(new Set(), outputs).filter(({ op }) => op === 'Variable');
    this.#sources = nodes.map(({ attrs }) => attrs.variable as Variable);
  }

  /** Values to feed. There are none under a tape or in a trace, either of which must see the way from the weights. */
  get feeds(): ReadonlyMap<Output, Tensor> {
    if (this.outputs.length === 0 || tracing.current || context.recorders.length > 0) return new Map();
    if (this.#isStale) {
      this.dispose();
      const compute = (): void => {
        for (const [output, x] of this.plans.run(new Map(), this.outputs, []))
          this.#values.set(output, keep(new Tensor(x.handle)));
      };
      onDevice(undefined, () => underSignal(undefined, () => tidy(compute)));
      [this.#madeFrom, this.#shortages] = [this.#sources.map(({ handle }) => handle), this.#shortagesNow];
    }
    return this.#values;
  }

  dispose(): void {
    dispose([...this.#values.values()]);
    [this.#values, this.#madeFrom] = [new Map(), undefined];
  }

  /** If the engine's count of allocations that failed has risen, one of these values may be among them. */
  get #shortagesNow(): number {
    return this.#values.get(this.outputs[0])!.handle.device.connection.shortages;
  }

  get #isStale(): boolean {
    return (
      !this.#madeFrom?.every((handle, i) => handle === this.#sources[i].handle) ||
      this.#shortages !== this.#shortagesNow
    );
  }
}
