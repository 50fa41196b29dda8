// The host's side of harness/weights-file.ts.

import * as gw from 'gradwire';
import { loadWeights, serializeWeights } from 'gradwire/io';
import type { Setup } from '../engines/engine.js';
import { longestTaskDuring } from './page-thread.js';

const FILE_SYSTEM = 'node:fs/promises';

/** Starts the engine, so that neither its start nor its own memory counts. */
export async function warmUpLoading(setup: Setup): Promise<void> {
  await gw.init(setup);
  gw.dispose(await loadWeights(await serializeWeights([gw.ones([2]), gw.ones([2])])));
}

/** The milliseconds to have the whole file in one buffer. */
export async function readFile(source: string): Promise<number> {
  const start = performance.now();
  if (source.startsWith('http')) await (await fetch(source)).arrayBuffer();
  else await (await import(/* @vite-ignore */ FILE_SYSTEM)).readFile(source);
  return performance.now() - start;
}

export async function loadFile(
  source: string,
): Promise<{ milliseconds: number; longestTask: number; longTasks?: number }> {
  // A timer is also late when other tasks or processes come first, so a browser is asked for the tasks themselves.
  let longTasks = PerformanceObserver.supportedEntryTypes.includes('longtask') ? 0 : undefined;
  const observer = new PerformanceObserver((list) => (longTasks! += list.getEntries().length));
  if (longTasks === 0) observer.observe({ type: 'longtask' });
  const start = performance.now();
  const longestTask = await longestTaskDuring(async () => {
    await loadWeights(source);
    await gw.sync();
  });
  const milliseconds = performance.now() - start;
  // Entries arrive in a later task.
  await new Promise((resolve) => setTimeout(resolve, 100));
  observer.disconnect();
  return { milliseconds, longestTask, longTasks };
}
