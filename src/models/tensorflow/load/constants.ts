// The values of a Const node.

import type { Flattened } from '../../../core/values.js';
import { damaged, tooLarge } from '../../../io/errors.js';
import { arrayFor, decode, KINDS, type Element } from '../../../io/weights/elements.js';
import { ELEMENTS } from '../../../io/weights/tensorflow/tensors.js';
import { INT32_MAX, INT32_MIN, isInt32 } from '../../../protocol/dtype.js';
import { checkLimits, sizeOf, type Spec } from '../../../protocol/shape.js';
import { GradwireError, show } from '../../../protocol/status.js';
import type { TensorProto } from '../graph-def.js';
import { dtypeNamed } from '../ops/definition.js';
import { typeName } from './attributes.js';
import type { Operation } from './operation.js';

/** A few bytes can ask for any size, since the last value stands for the rest. One value alone takes no memory. */
const MOST_REPEATS = 2 ** 24;
const LARGEST_STORED_FILL = 2 ** 16;

export function tensorOf({ attrs }: Operation): TensorProto {
  const tensor = attrs.get('value')?.tensor;
  if (tensor) return tensor;
  throw damaged('it is a Const without a value');
}

export function specOf({ dtype, shape: stored }: TensorProto): Spec {
  const shape = stored?.dim.map(({ size }) => size) ?? [];
  if (!shape.every((size) => Number.isSafeInteger(size) && size >= 0))
    throw damaged(`its shape ${show(shape)} is not one that a tensor can have`);
  checkLimits(shape);
  return { dtype: dtypeNamed(typeName(dtype)), shape };
}

/** The ends of int64 mean "no bound", as in a slice, so they become the ends of int32. */
function narrowed(value: number): number {
  if (Math.abs(value) >= 2 ** 62) return value > 0 ? INT32_MAX : INT32_MIN;
  if (isInt32(value)) return value;
  throw new GradwireError('OUT_OF_RANGE', `the value ${value} does not fit in int32`);
}

function listed(tensor: TensorProto, element: Element): ArrayLike<number> {
  const { content, floats, doubles, ints, int64s, bools, halves, uint32s, uint64s } = tensor;
  if (content?.length) {
    if (content.length !== sizeOf(specOf(tensor).shape) * KINDS[element].width)
      throw damaged(`its ${content.length} bytes do not fit its shape ${show(specOf(tensor).shape)}`);
    if (element !== 'I64') return decode(element, content);
    return Array.from(new BigInt64Array(new Uint8Array(content).buffer), (value) => narrowed(Number(value)));
  }
  if (element === 'F16' || element === 'BF16')
    return decode(element, new Uint8Array(Uint16Array.from(halves).buffer));
  if (element === 'BOOL') return bools.map(Number);
  const lists: Partial<Record<Element, number[]>> = {
    F32: floats,
    F64: doubles,
    I64: int64s,
    U32: uint32s,
    U64: uint64s,
  };
  const values = lists[element] ?? ints;
  return KINDS[element].dtype === 'int32' ? values.map(narrowed) : values;
}

/** A large tensor of one value has only that in `data`. */
export class ConstantReader {
  #repeats = 0;

  read(tensor: TensorProto): Flattened {
    const [spec, element] = [specOf(tensor), ELEMENTS[tensor.dtype]];
    if (!element) throw damaged(`a constant cannot have the dtype ${typeName(tensor.dtype)}`);
    const [values, size] = [listed(tensor, element), sizeOf(spec.shape)];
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
