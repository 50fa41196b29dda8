import { checking } from '../../core/naming-errors.js';
import { asCondition, type TensorLike } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { listOf, oneOf, optionsOf } from '../../protocol/arguments.js';
import { invalid, show } from '../../protocol/status.js';
import { Layer } from '../module.js';
import { Recurrent, type RecurrentCallOptions } from './recurrent.js';

const MERGES = {
  concat: (a: Tensor, b: Tensor): Tensor => a.concat(b, -1),
  sum: (a: Tensor, b: Tensor): Tensor => a.add(b),
  mul: (a: Tensor, b: Tensor): Tensor => a.mul(b),
  mean: (a: Tensor, b: Tensor): Tensor => a.add(b).div(2),
};

export interface BidirectionalOptions {
  /** How the two outputs are joined. The default is `'concat'`. */
  readonly merge?: keyof typeof MERGES;
}

export class Bidirectional extends Layer<RecurrentCallOptions> {
  readonly forwardLayer: Recurrent;
  readonly backwardLayer: Recurrent;
  readonly #merge: (a: Tensor, b: Tensor) => Tensor;

  /** @internal */
  constructor(layer: Recurrent, options?: BidirectionalOptions | null) {
    super('bidirectional');
    if (!(layer instanceof Recurrent)) throw invalid(`it takes an lstm or a gru, not ${show(layer)}`);
    const { merge = 'concat' } = optionsOf(options, ['merge']);
    this.#merge = MERGES[oneOf('merge', merge, Object.keys(MERGES)) as typeof merge];
    [this.forwardLayer, this.backwardLayer] = [layer, layer.opposite()];
  }

  /** @internal */
  override get callOptions(): readonly string[] {
    return ['training', 'state', 'mask'];
  }

  protected forward(x: TensorLike, { state, ...rest }: RecurrentCallOptions): Tensor {
    const first = state && listOf('the state', state);
    const second = first?.splice(Math.floor(first.length / 2));
    const y = this.#merge(
      this.forwardLayer.call(x, { ...rest, state: first }),
      this.backwardLayer.call(x, { ...rest, state: second }),
    );
    return rest.mask != null && y.rank === 3 ? y.where(asCondition(rest.mask).expandDims(-1), 0) : y;
  }
}

/** Runs a recurrent layer, and a new one like it from the other end. As in Keras, a masked step of a sequence gives zeros. */
export const bidirectional = (layer: Recurrent, options?: BidirectionalOptions | null): Bidirectional =>
  checking('bidirectional', () => new Bidirectional(layer, options));
