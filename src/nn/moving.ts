// Copies between devices that the user has no say in, so that the policy for mixed devices does not apply to them.

import type { Device } from '../core/device.js';
import { copyTo } from '../core/dispatch.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import type { DType } from '../protocol/dtype.js';

export const movedTo = (device: Device, x: Tensor): Tensor =>
  x.handle.device.is(device) ? x : copyTo(x, device.name);

/** Converts a value that is meant for `device`. Only its dtype has kept a float64 on the CPU, so it moves once it has another. */
export function convertedFor(device: Device, x: TensorLike, dtype: DType): Tensor {
  const converted = asTensor(x, dtype);
  return x instanceof Tensor && x.dtype === 'float64' ? movedTo(device, converted) : converted;
}
