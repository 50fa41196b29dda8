// Reads the values of a TensorProto, which holds a graph's constant or a cluster's result.

import { flatten, type Flattened } from '../../core/values.js';
import { damaged, tooLarge } from '../../io/errors.js';
import { arrayFor, STORED_KINDS, valuesIn, type Kind } from '../../io/weights/elements.js';
import { dtypeNamed, elementOf, typeName } from '../../io/weights/tensorflow/data-types.js';
import { sizesIn } from '../../io/weights/tensorflow/messages.js';
import { bytesPerElement, isComplex, isHalf, type DeviceArray } from '../../protocol/dtype.js';
import { bytesOf, checkLimits, sizeOf, type Spec } from '../../protocol/shape.js';
import { show } from '../../protocol/status.js';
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

/** The values that the message holds, which may be fewer than its shape asks for. */
function storedValues(tensor: TensorProto, kind: Kind, spec: Spec): DeviceArray {
  const { tensorContent: bytes, halfVal, scomplexVal } = tensor;
  const { dtype, shape } = spec;
  if (bytes.length > 0) {
    if (bytes.length !== bytesOf(spec))
      throw damaged(`its ${bytes.length} bytes do not fit its shape ${show(shape)}`);
    return valuesIn(kind, bytes);
  }
  if (isHalf(dtype)) return Uint16Array.from(halfVal);
  if (isComplex(dtype)) return valuesIn(kind, new Uint8Array(Float32Array.from(scomplexVal).buffer));
  const lists = [
    tensor.boolVal,
    tensor.floatVal,
    tensor.doubleVal,
    tensor.intVal,
    tensor.int64Val,
    tensor.uint32Val,
    tensor.uint64Val,
  ];
  return flatten(lists.find(({ length }) => length > 0) ?? [], dtype).data;
}

/** One reader limits the repeated values of all the tensors that it reads. */
export class TensorReader {
  #repeats = 0;

  /** For a large tensor of one value, `data` holds only that value. */
  read(tensor: TensorProto): Flattened {
    const [spec, element] = [specOf(tensor), elementOf(tensor.dtype)];
    if (!element) throw damaged(`a constant cannot have the dtype ${typeName(tensor.dtype)}`);
    const values = storedValues(tensor, STORED_KINDS[element], spec);
    const [width, size] = [bytesPerElement(spec.dtype), sizeOf(spec.shape)];
    const count = values.byteLength / width;
    if (count > size) throw damaged(`it has ${count} values, but the shape ${show(spec.shape)}`);
    if (count === size) return { ...spec, data: values };
    const length = count <= 1 && size > LARGEST_STORED_FILL ? 1 : size;
    if ((this.#repeats += length - count) > MOST_REPEATS)
      throw tooLarge(`the constants repeat their last values more than ${MOST_REPEATS} times`);
    const data = arrayFor(spec.dtype, length);
    const bytes = new Uint8Array(data.buffer);
    bytes.set(new Uint8Array(values.buffer));
    // Each turn doubles the run of copies of the last value.
    for (
      let last = (count - 1) * width, end = count * width;
      count > 0 && end < bytes.length;
      end += end - last
    )
      bytes.copyWithin(end, last, end);
    return { ...spec, data };
  }
}
