import { copyTo } from '../core/dispatch.js';
import { placeNameOf } from '../core/engine-options.js';
import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { register } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import type { AddedDeviceName, DeviceName } from '../protocol/devices.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { invalid } from '../protocol/status.js';

register<Attrs<'Copy'>>('Copy', {
  kind: 'linear',
  gradient: (dy, _, { attrs }) => [copyTo(dy, attrs.from)],
});

/** The same values on a device. A gradient flows back to the device that they came from. */
export const to = op('to', (x: TensorLike, device: DeviceName | AddedDeviceName): Tensor => {
  const value = asTensor(x);
  if (value.dtype === 'float64' && device === 'webgpu')
    throw invalid('WebGPU has no float64. Cast it to float32 first');
  return copyTo(value, placeNameOf(device));
});
