import type { Handle } from '../../core/handle.js';
import { Tensor } from '../../core/tensor.js';
import { dispose, keep } from '../../core/tidy.js';
import { assignAll, type Update, type Variable } from '../../core/variable.js';
import { finiteOf, integerOf, optionsOf } from '../../protocol/arguments.js';
import type { Remake } from './checkpoint.js';

export interface EarlyStoppingOptions {
  /** Stops after so many epochs in a row without a lower loss. The default is 3. */
  readonly patience?: number;
  /** How much lower a loss must be to count. The default is 0. */
  readonly minDelta?: number;
  /** After a worse epoch, ends with the parameters that the best loss was measured with. The default is true. */
  readonly restoreBest?: boolean;
}

export class EarlyStopping {
  readonly #options: Required<EarlyStoppingOptions>;
  #lowest = Infinity;
  #waited = 0;
  #best: Update[] = [];
  #measured: Update[] = [];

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

  /** Notes the parameters that the next loss is measured with. */
  measuring(variables: readonly Variable[]): void {
    disposeValues(this.#measured);
    if (this.#options.restoreBest)
      this.#measured = variables.map((variable) => [variable, keep(new Tensor(variable.handle))]);
  }

  /** Takes that loss, and says whether to stop. */
  shouldStop(loss: number): boolean {
    const { patience, minDelta } = this.#options;
    const isBest = loss < this.#lowest - minDelta;
    disposeValues(isBest ? this.#best : this.#measured);
    if (isBest) [this.#lowest, this.#best] = [loss, this.#measured];
    this.#measured = [];
    this.#waited = isBest ? 0 : this.#waited + 1;
    return this.#waited >= patience;
  }

  /** The values that it holds now, and how to get back to this state from copies of them. */
  save(): { readonly handles: readonly Handle[]; restore(remake: Remake): void } {
    const [lowest, waited] = [this.#lowest, this.#waited];
    const held = [this.#best, this.#measured].map((values) =>
      values.map(([variable, { handle }]) => [variable, handle] as const),
    );
    return {
      handles: held.flat().map(([, handle]) => handle),
      restore: (remake) => {
        this.dispose();
        [this.#lowest, this.#waited] = [lowest, waited];
        [this.#best, this.#measured] = held.map((values) =>
          values.map(([variable, handle]) => [variable, keep(remake(handle))] as const),
        );
      },
    };
  }

  restoreBest(): void {
    if (this.#waited > 0) assignAll(this.#best);
  }

  dispose(): void {
    disposeValues([...this.#best, ...this.#measured]);
  }
}

const disposeValues = (values: readonly Update[]): void => dispose(values.map(([, value]) => value));
