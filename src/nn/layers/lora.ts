// Low-rank adaptation (Hu and others, 2021): a frozen layer gains the product of two thin matrices.

import type { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';
import { Module, type CallOptions } from '../module.js';

export class Lora extends Module {
  /** @internal */
  constructor(
    /** [rank, inputs]. */
    readonly A: Variable,
    /** [outputs, rank]. */
    readonly B: Variable,
    readonly scale: number,
    readonly dropout: number,
  ) {
    super();
  }

  protected forward(x: Tensor, { training }: CallOptions): Tensor {
    const kept = training && this.dropout > 0 ? x.dropout(this.dropout) : x;
    return kept.matMul(this.A, false, true).mul(this.scale).matMul(this.B, false, true);
  }
}

/** A layer's product, and its adapter's if it has one. */
export const adapted = (
  product: Tensor,
  lora: Lora | undefined,
  x: Tensor,
  { training }: CallOptions,
): Tensor => (lora ? product.add(lora.call(x, { training }).cast(product.dtype)) : product);
