// The layers of a decoder, with their weights named and laid out as PyTorch has them.

import type { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import { adapted, type Lora } from '../nn/layers/lora.js';
import { biased } from '../nn/layers/parts.js';
import { Module, type CallOptions } from '../nn/module.js';

/** Gives the weight with a name, below some path. */
export type Weights = (name: string) => Variable | undefined;

export const below =
  (weights: Weights, path: string): Weights =>
  (name) =>
    weights(`${path}.${name}`);

export class Linear extends Module {
  /** [outputs, inputs]. It may be quantised, or a half. */
  readonly weight: Variable;
  readonly bias: Variable | undefined;
  /** Set by `addLora`. */
  lora: Lora | undefined;

  /** @internal */
  constructor(weights: Weights) {
    super();
    [this.weight, this.bias] = [weights('weight')!, weights('bias')];
  }

  /** @internal */
  product(x: Tensor, options: CallOptions): Tensor {
    return adapted(x.matMul(this.weight, false, true), this.lora, x, options);
  }

  protected forward(x: Tensor, options: CallOptions): Tensor {
    return biased(this.product(x, options), this.bias);
  }
}

export class RmsNorm extends Module {
  readonly weight: Variable;

  /** @internal */
  constructor(
    weights: Weights,
    readonly epsilon: number,
  ) {
    super();
    this.weight = weights('weight')!;
  }

  protected forward(x: Tensor): Tensor {
    return x.rmsNorm(this.weight, { epsilon: this.epsilon });
  }
}
