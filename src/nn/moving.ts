import type { Device } from '../core/device.js';
import { copyTo } from '../core/dispatch.js';
import type { Tensor } from '../core/tensor.js';

/** For a copy that the user has no say in, so that the policy for mixed devices does not apply to it. */
export const movedTo = (device: Device, x: Tensor): Tensor =>
  x.handle.device.is(device) ? x : copyTo(x, device.name);
