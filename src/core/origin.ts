// Where in the user's program a value was made, for the message of a late failure.

import type { CallSite } from './call-site.js';

/** A stack trace is slow to take, so only a trace or a debugging tool gives an origin its `site`. */
export interface Origin extends Partial<CallSite> {
  /** The dotted path of the module that ran the op, within the outermost one. */
  readonly layer?: string;
}

export const describeOrigin = ({ layer, site }: Origin = {}): string =>
  [layer && `in layer ${layer}`, site && `at ${site}`].filter(Boolean).join(', ');
