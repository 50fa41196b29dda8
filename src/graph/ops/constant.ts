// The value that a `Const` node holds.

import { withRecorders } from '../../core/dispatch.js';
import { upload, type TensorLike } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import { keep, tidy } from '../../core/tidy.js';
import { flatten, nest, type Flattened, type NestedNumbers } from '../../core/values.js';
import { Variable } from '../../core/variable.js';
import { cast } from '../../ops/identity.js';
import { dtypeOf } from '../../protocol/arguments.js';
import type { DType } from '../../protocol/dtype.js';
import type { Shape, Spec } from '../../protocol/shape.js';

/** Either plain values on the page, or a tensor that it keeps alive. */
export class Constant implements Spec {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly #source: Tensor | Flattened;

  constructor(source: Tensor | Flattened) {
    [this.dtype, this.shape] = [source.dtype, source.shape];
    this.#source = source instanceof Tensor ? keep(new Tensor(source.handle)) : source;
  }

  static of(values: TensorLike, wanted?: DType): Constant {
    const dtype = wanted === undefined ? undefined : dtypeOf(wanted);
    if (!(values instanceof Tensor)) return new Constant(flatten(values, dtype));
    if (!(values instanceof Variable) && (dtype ?? values.dtype) === values.dtype)
      return new Constant(values);
    // Gradients of a variable's own value would go to the variable, so copy it where no tape sees.
    const copy = tidy(() => withRecorders([], () => cast(values, dtype ?? values.dtype)));
    try {
      return new Constant(copy);
    } finally {
      copy.dispose();
    }
  }

  /** The values as nested arrays, if they are on the page. */
  get values(): NestedNumbers | undefined {
    return this.#source instanceof Tensor ? undefined : nest(this.#source.data, this.shape);
  }

  /** The same values, for another owner. */
  share(): Constant {
    return new Constant(this.#source);
  }

  toTensor(): Tensor {
    const source = this.#source;
    // An upload transfers its array to the worker, so it gets a copy.
    return source instanceof Tensor
      ? new Tensor(source.handle)
      : upload({ ...source, data: source.data.slice() });
  }

  async data(): Promise<ArrayLike<number>> {
    return this.#source instanceof Tensor ? this.#source.data() : this.#source.data;
  }

  dispose(): void {
    if (this.#source instanceof Tensor) this.#source.dispose();
  }
}
