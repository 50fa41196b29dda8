import { finiteOf, integerOf, optionsOf } from '../../core/arguments.js';
import type { Handle } from '../../core/handle.js';
import { Tensor } from '../../core/tensor.js';
import { dispose, keep } from '../../core/tidy.js';
import { assignAll, type Variable } from '../../core/variable.js';
import type { Remake } from './checkpoint.js';

export interface EarlyStoppingOptions {
  /** Stops after so many epochs in a row without a lower loss. The default is 3. */
  readonly patience?: number;
  /** How much lower a loss must be to count. The default is 0. */
  readonly minDelta?: number;
  /** Ends with the parameters of the best epoch. The default is true. */
  readonly restoreBest?: boolean;
}

export class EarlyStopping {
  readonly #options: Required<EarlyStoppingOptions>;
  #lowest = Infinity;
  #waited = 0;
  #best: (readonly [Variable, Tensor])[] = [];

  constructor(options: EarlyStoppingOptions) {
    const {
      patience = 3,
      minDelta = 0,
      restoreBest = true,
    } = optionsOf(options, ['patience', 'minDelta', 'restoreBest']);
    this.#options = {
      patience: integerOf('patience', patience, 1),
      minDelta: finiteOf('minDelta', minDelta),
      restoreBest,
    };
  }

  /** Takes the loss of an epoch, and says whether to stop. */
  shouldStop(loss: number, variables: readonly Variable[]): boolean {
    const { patience, minDelta, restoreBest } = this.#options;
    if (!(loss < this.#lowest - minDelta)) return ++this.#waited >= patience;
    [this.#lowest, this.#waited] = [loss, 0];
    this.dispose();
    if (restoreBest) this.#best = variables.map((variable) => [variable, new Tensor(variable.handle)]);
    return false;
  }

  /** The values that it holds now, and how to get back to this state from copies of them. */
  save(): { readonly handles: readonly Handle[]; restore(remake: Remake): void } {
    const [lowest, waited] = [this.#lowest, this.#waited];
    const best = this.#best.map(([variable, { handle }]) => [variable, handle] as const);
    return {
      handles: best.map(([, handle]) => handle),
      restore: (remake) => {
        this.dispose();
        [this.#lowest, this.#waited] = [lowest, waited];
        this.#best = best.map(([variable, handle]) => [variable, keep(remake(handle))]);
      },
    };
  }

  restoreBest(): void {
    if (this.#waited > 0) assignAll(this.#best);
  }

  dispose(): void {
    dispose(this.#best.map(([, value]) => value));
  }
}
