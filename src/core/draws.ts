// The stream that random ops without a seed draw from. The page owns it, and tells each kernel where to draw.

import type { Stream } from '../protocol/stream.js';

export const draws: {
  /** `call` counts the random ops so far. Call 0 is reserved for the ops that have a seed. */
  stream: { key?: Stream['key']; call: number };
  /** While a gradient rule from a trace runs: where that run of the trace started to draw. */
  base?: Stream;
  /**
   * Set while a gradient rule runs in a different trace than its op did, where that op's random numbers cannot be
   * repeated.
   */
  areOutOfReach?: boolean;
} = { stream: { key: [Math.floor(Math.random() * 2 ** 32), Math.floor(Math.random() * 2 ** 32)], call: 0 } };

/** Moves the stream past `count` calls, and gives the place before the first of them. */
export function reserveDraws(count: number): Stream {
  const { key, call } = draws.stream;
  draws.stream.call += count;
  return { key, call };
}
