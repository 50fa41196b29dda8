// The stream that random ops without a seed draw from. The page owns it, and tells each kernel where to draw.

import type { Stream } from '../protocol/stream.js';

export const draws: {
  /** Its `call` is the last one that was used. Call 0 is left to the ops that have a seed. */
  stream: { key?: Stream['key']; call: number };
  /** While a gradient rule from a trace runs: where that run of the trace started to draw. */
  base?: Stream;
  /** While a rule runs in another trace than its op did, where the places of that op's draws mean nothing. */
  areOutOfReach?: boolean;
} = { stream: { key: [Math.floor(Math.random() * 2 ** 32), Math.floor(Math.random() * 2 ** 32)], call: 0 } };

/** Moves the stream past `count` calls, and gives the place before the first of them. */
export function reserveDraws(count: number): Stream {
  const { key, call } = draws.stream;
  draws.stream.call += count;
  return { key, call };
}
