// The debugging mode in which every op notes the user's line.

import { callSite } from '../core/call-site.js';
import { DISPOSE } from '../core/disposal.js';
import { watchers } from '../core/watchers.js';

export interface CallSiteTracker {
  dispose(): void;
  [Symbol.dispose](): void;
}

const trackers = new Set<CallSiteTracker>();

/**
 * Has the late failures of eager ops name your line, as those under `jit` always do. That takes a stack trace for each op,
 * which slows ops many times over.
 */
export function trackCallSites(): CallSiteTracker {
  const dispose = (): void => {
    trackers.delete(tracker);
    if (trackers.size === 0) watchers.callSite = undefined;
  };
  const tracker = { dispose, [DISPOSE]: dispose };
  trackers.add(tracker);
  watchers.callSite = callSite;
  return tracker;
}
