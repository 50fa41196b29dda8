// Times kernels one at a time, while a profile is taken.

import type { Device } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import { opNameIn } from '../protocol/label.js';
import type { KernelTiming } from '../protocol/monitoring.js';
import type { Launch } from './plan.js';

const bytesIn = (storages: readonly Storage[]): number =>
  [...new Set(storages)].reduce((total, { bytes }) => total + bytes, 0);

export async function timeKernel(device: Device, step: Launch, launch: () => void): Promise<KernelTiming> {
  const drain = (): Promise<unknown> => (device.flush(), device.done());
  await drain();
  const start = performance.now();
  const measured = device.timed?.(launch);
  if (!measured) launch();
  const { kernel, label, reads, writes, bases } = step;
  return {
    op: opNameIn(label),
    kernel: 'op' in kernel ? kernel.op : kernel.kind,
    device: device.info.device,
    start: performance.timeOrigin + start,
    milliseconds: await (measured ?? drain().then(() => performance.now() - start)),
    byTimestamps: Boolean(measured),
    bytesRead: bytesIn([...reads, ...(bases?.values() ?? [])]),
    bytesWritten: bytesIn(writes),
  };
}
