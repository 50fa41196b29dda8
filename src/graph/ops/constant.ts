// The value that a `Const` node holds.

import { withRecorders } from '../../core/dispatch.js';
import { upload, type TensorLike } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import { keep, tidy } from '../../core/tidy.js';
import { arrayOf, flatten, nest, type Flattened, type Values } from '../../core/values.js';
import { Variable } from '../../core/variable.js';
import { cast } from '../../ops/identity.js';
import { dtypeOf } from '../../protocol/arguments.js';
import { isComplex, type DType } from '../../protocol/dtype.js';
import type { Shape, Spec } from '../../protocol/shape.js';

/** A copy, since the array may be a part of a larger buffer. */
const bytesIn = ({ data }: Flattened): ArrayBuffer => data.slice().buffer;

function numbersWhereExact(values: Values): Values {
  if (Array.isArray(values)) return values.map(numbersWhereExact);
  return typeof values === 'bigint' && Number.isSafeInteger(Number(values)) ? Number(values) : values;
}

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

  /**
   * The values as nested arrays, if they are real and on the page. A 64-bit whole number is a bigint only if it is too
   * large for a number, so that an int64 constant can be a shape or an axis.
   */
  get values(): Values | undefined {
    if (this.#source instanceof Tensor || isComplex(this.dtype)) return undefined;
    return numbersWhereExact(nest(arrayOf(this.dtype, bytesIn(this.#source)), this.shape) as Values);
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

  /** The bytes as a device stores them. */
  async bytesToSave(): Promise<ArrayBuffer> {
    return this.#source instanceof Tensor ? this.#source.bytesToSave() : bytesIn(this.#source);
  }

  dispose(): void {
    if (this.#source instanceof Tensor) this.#source.dispose();
  }
}
