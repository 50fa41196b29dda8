// The debugging mode in which every op notes the user's line.

import { callSite } from '../core/call-site.js';
import type { Device } from '../core/device.js';
import { DISPOSE } from '../core/disposal.js';
import { watchers } from '../core/watchers.js';

export interface CallSiteTracker {
  dispose(): void;
  [Symbol.dispose](): void;
}

/** The device that each tracker is limited to, if it is. */
const trackers = new Map<CallSiteTracker, string | undefined>();

const tracks = (device: Device | undefined): boolean =>
  [...trackers.values()].some((name) => name === undefined || name === device?.name);

/** Ops on other devices than the named one stay fast. */
export function trackCallSitesOn(deviceName: string | undefined): CallSiteTracker {
  const dispose = (): void => {
    trackers.delete(tracker);
    if (trackers.size === 0) watchers.callSites = undefined;
  };
  const tracker = { dispose, [DISPOSE]: dispose };
  trackers.set(tracker, deviceName);
  watchers.callSites = { tracks, find: callSite };
  return tracker;
}

/**
 * Has the late failures of eager ops name your line, as those under `jit` always do. That takes a stack trace for each op,
 * which slows ops many times over.
 */
export function trackCallSites(): CallSiteTracker {
  return trackCallSitesOn(undefined);
}
