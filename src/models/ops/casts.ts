import { asTensor } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { real } from '../../ops/chainable.js';
import { isComplex, isFloat, isHalf, isInteger, isNarrow, isWide, type DType } from '../../protocol/dtype.js';

/** Converts as the CPU kernels of TensorFlow and ONNX Runtime do. */
export function cast(x: Tensor, to: DType): Tensor {
  // Even a bool looks only at the real part.
  const value = isComplex(to) ? x : real(x);
  if (!isFloat(value.dtype)) return asTensor(value, to);
  // A float wraps into 8 or 16 bits, where Gradwire's cast would hold it within the range.
  if (isInteger(to) && isNarrow(to)) return asTensor(asTensor(value, 'int32'), to);
  // A float64 is rounded twice on its way to a half.
  return asTensor(isHalf(to) && isWide(value.dtype) ? asTensor(value, 'float32') : value, to);
}
