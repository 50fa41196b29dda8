// Reads the values of a TensorProto, which holds a graph's constant or a cluster's result.

import type { Flattened } from '../../core/values.js';
import { damaged, tooLarge } from '../../io/errors.js';
import { arrayFor, KINDS, valuesIn, type Element } from '../../io/weights/elements.js';
import { dtypeNamed, elementOf, typeName } from '../../io/weights/tensorflow/data-types.js';
import { sizesIn } from '../../io/weights/tensorflow/messages.js';
import { DTYPES, holds, type DType } from '../../protocol/dtype.js';
import { checkLimits, sizeOf, type Spec } from '../../protocol/shape.js';
import { GradwireError, show } from '../../protocol/status.js';
import type { TensorProto } from './model_pb.js';

/** The last value in a list is repeated to fill the shape, so a few bytes could ask for any amount of memory. */
const MOST_REPEATS = 2 ** 24;
/** A larger tensor of one value is not expanded. */
const LARGEST_STORED_FILL = 2 ** 16;

export function specOf({ dtype, tensorShape }: TensorProto): Spec {
  const shape = sizesIn(tensorShape);
  if (!shape.every((size) => Number.isSafeInteger(size) && size >= 0))
    throw damaged(`its shape ${show(shape)} is not one that a tensor can have`);
  checkLimits(shape);
  return { dtype: dtypeNamed(typeName(dtype)), shape };
}

/** TensorFlow uses the ends of int64 for "no bound", as in a slice, so those become the ends of `dtype`. */
function narrowed(dtype: DType, wide: number | bigint): number {
  const value = Number(wide);
  if (holds(dtype, value)) return value;
  if (Math.abs(value) >= 2 ** 62) return value > 0 ? DTYPES[dtype].highest : DTYPES[dtype].lowest;
  throw new GradwireError('OUT_OF_RANGE', `the value ${value} does not fit in ${dtype}`);
}

/** The values that the message holds, which may be fewer than its shape asks for. */
function storedValues(tensor: TensorProto, element: Element, { dtype, shape }: Spec): ArrayLike<number> {
  const { tensorContent: bytes, halfVal } = tensor;
  if (bytes.length > 0) {
    if (bytes.length !== sizeOf(shape) * KINDS[element].width)
      throw damaged(`its ${bytes.length} bytes do not fit its shape ${show(shape)}`);
    if (element !== 'I64') return valuesIn(element, bytes);
    return Array.from(new BigInt64Array(new Uint8Array(bytes).buffer), (value) => narrowed(dtype, value));
  }
  if (halfVal.length > 0) return valuesIn(element, new Uint8Array(Uint16Array.from(halfVal).buffer));
  if (tensor.boolVal.length > 0) return tensor.boolVal.map(Number);
  const lists = [
    tensor.floatVal,
    tensor.doubleVal,
    tensor.intVal,
    tensor.int64Val,
    tensor.uint32Val,
    tensor.uint64Val,
  ];
  return lists.find(({ length }) => length > 0)?.map((value) => narrowed(dtype, value)) ?? [];
}

/** One reader limits the repeated values of all the tensors that it reads. */
export class TensorReader {
  #repeats = 0;

  /** For a large tensor of one value, `data` holds only that value. */
  read(tensor: TensorProto): Flattened {
    const [spec, element] = [specOf(tensor), elementOf(tensor.dtype)];
    if (!element) throw damaged(`a constant cannot have the dtype ${typeName(tensor.dtype)}`);
    const [values, size] = [storedValues(tensor, element, spec), sizeOf(spec.shape)];
    if (values.length > size)
      throw damaged(`it has ${values.length} values, but the shape ${show(spec.shape)}`);
    if (values.length === size && ArrayBuffer.isView(values))
      return { ...spec, data: values as Flattened['data'] };
    const length = values.length <= 1 && size > LARGEST_STORED_FILL ? 1 : size;
    if ((this.#repeats += length - values.length) > MOST_REPEATS)
      throw tooLarge(`the constants repeat their last values more than ${MOST_REPEATS} times`);
    const data = arrayFor(spec.dtype, length).fill(values[values.length - 1] ?? 0);
    data.set(values);
    return { ...spec, data };
  }
}
