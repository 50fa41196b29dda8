import { finiteOf, integerOf, optionsOf } from '../../core/arguments.js';
import { Tensor } from '../../core/tensor.js';
import { dispose } from '../../core/tidy.js';
import { assignAll, type Variable } from '../../core/variable.js';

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

  restoreBest(): void {
    if (this.#waited > 0) assignAll(this.#best);
  }

  dispose(): void {
    dispose(this.#best.map(([, value]) => value));
  }
}
