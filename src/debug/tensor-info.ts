import { checkingAsync } from '../core/naming-errors.js';
import { Tensor } from '../core/tensor.js';
import { outsideTraces } from '../core/tracing.js';
import type { AddedDeviceName, DeviceChoice } from '../protocol/devices.js';
import type { StoredLayout } from '../protocol/monitoring.js';
import { bytesOf, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { queuedBatches } from './queue.js';

export interface DebugInfo extends Spec {
  readonly device: DeviceChoice | AddedDeviceName;
  /** What its elements take on a device: one byte for a bool, and two for a float16. */
  readonly bytes: number;
  /** Whether its values had yet to be computed at the call: its op was queued, or waits to be fused into another. */
  readonly isPending: boolean;
  /** Once its op has run. A value that waits to be fused has none, nor has one on a custom device. */
  readonly layout: StoredLayout | undefined;
}

async function infoOf(tensor: Tensor): Promise<DebugInfo> {
  if (!(tensor instanceof Tensor)) throw invalid(`expected a tensor, not ${show(tensor)}`);
  const { id, device, dtype, shape } = tensor.handle;
  const known = { dtype, shape, bytes: bytesOf(tensor) };
  if (device.interceptor) return { ...known, device: device.name, isPending: false, layout: undefined };
  const oldestQueued = queuedBatches(device.connection).find(({ length }) => length > 0)?.[0];
  const layout = await device.connection.ask((engine) => engine.inspect(device.name as DeviceChoice, id));
  const isPending = !layout || id >= (oldestQueued?.output ?? Infinity);
  return { ...known, device: device.name, isPending, layout };
}

/** Where a tensor lies and how. Asking computes nothing that would not have been computed. */
export function debugInfo(tensor: Tensor): Promise<DebugInfo> {
  return outsideTraces('debugInfo', () => checkingAsync('debugInfo', () => infoOf(tensor)));
}
