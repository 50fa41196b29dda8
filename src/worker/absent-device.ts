// Stands in for a device that did not open. All that is placed on it fails, and the other devices go on.

import type { Device } from '../devices/device.js';
import type { Status } from '../protocol/status.js';

const nothing = (): undefined => undefined;
const done = (): Promise<void> => Promise.resolve();

export const absentDevice = (failure: Status): Device => ({
  get info(): never {
    throw new Error(failure.message);
  },
  maxStorages: 8,
  maxGuards: 0,
  bytesPerSubmit: Infinity,
  lost: new Promise(nothing),
  prepare: () => ({ failure, scratch: [], cost: 0 }),
  allocate: () => ({ failure }),
  read: () => Promise.reject(new Error(failure.message)),
  stats: () => ({ deviceBytes: 0, peakDeviceBytes: 0, dispatches: 0, pipelinesCompiled: 0 }),
  ...{ release: nothing, write: nothing, copy: nothing, launch: nothing, flush: nothing, submit: nothing },
  ...{ ready: done, done, idle: done, close: done },
});
