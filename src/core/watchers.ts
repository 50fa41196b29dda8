// Where `gradwire/debug` listens in. While it does not, each of these costs one test.

import type { Program, Reply } from '../protocol/program.js';
import type { CallSite } from './call-site.js';
import type { Device } from './device.js';
import type { Handle } from './handle.js';

export const watchers: {
  /** Is told of each program as it leaves, and gives the function that is told of its reply. */
  sent?: (program: Program) => (reply: Reply<unknown>) => void;
  made?: (handle: Handle) => void;
  /** Finds the user's line, for the ops on each device that it `tracks`. */
  callSites?: { tracks(device: Device | undefined): boolean; find(): CallSite };
} = {};
