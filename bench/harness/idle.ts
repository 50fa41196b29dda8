// A pool's threads spin for a while after their work, on the cores that the next engine needs.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from './host.js';

/** Linux counts processor time in steps of 10 ms. */
const WINDOW_MS = 50;
const IDLE_SHARE = 0.25;
const PATIENCE_MS = 10_000;

/** Waits until the host's processes have all but stopped using the processor. */
export async function untilIdle(host: Host): Promise<void> {
  for (let waited = 0; waited < PATIENCE_MS; waited += WINDOW_MS) {
    const before = await host.processorTime();
    await sleep(WINDOW_MS);
    if ((await host.processorTime()) - before < IDLE_SHARE * WINDOW_MS) return;
  }
  throw new Error(`${host.version} was still busy ${PATIENCE_MS / 1000} s after an engine's turn`);
}
