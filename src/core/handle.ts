// A reference-counted id of one value in the worker. Tensors, tapes and accumulators share it.

import type { DType } from '../protocol/dtype.js';
import type { Quantization } from '../protocol/quantization.js';
import type { Shape, Spec } from '../protocol/shape.js';
import type { Device } from './device.js';
import type { Origin } from './origin.js';
import type { Traced } from './tracing.js';

export class Handle implements Spec {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly quantization: Quantization | undefined;

  /** What gradients are taken with respect to. All the values that a variable has held share one key. */
  key: number;
  variable?: { readonly trainable: boolean; readonly name: string | undefined };

  origin?: Origin;

  references = 0;
  /** What has to go when the value does, such as its tangents. */
  onRelease?: (() => void)[];
  /** Makes the garbage collector aware of device memory. See ledger.ts. */
  gcPressure?: ArrayBuffer;

  constructor(
    /** These two change only when `fit` brings a value back in a new engine. */
    public device: Device,
    public id: number,
    { dtype, shape, quantization }: Spec,
    readonly traced?: Traced,
  ) {
    this.dtype = dtype;
    this.shape = Object.freeze(shape);
    this.quantization = quantization;
    this.key = id;
  }

  retain(): this {
    this.references++;
    return this;
  }

  release(): void {
    if (--this.references > 0) return;
    this.gcPressure = undefined;
    if (!this.traced) this.device.release(this);
    this.onRelease?.forEach((callback) => callback());
  }
}
