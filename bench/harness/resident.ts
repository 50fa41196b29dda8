// The memory of all of a host's processes, as the system sees it.

import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { sum } from '../workloads/statistics.js';
import type { Host } from './host.js';

const SAMPLING_MS = 10;

async function residentBytes(processes: readonly number[]): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', processes.join()]);
  return 1024 * sum(stdout.trim().split(/\s+/).map(Number));
}

/** The most bytes that the host holds during `work`, above those that it began with. */
export async function memoryRise(host: Host, work: () => Promise<unknown>): Promise<number> {
  const processes = await host.processes();
  const before = await residentBytes(processes);
  let [peak, isWorking] = [before, true];
  const end = (): void => void (isWorking = false);
  const working = work();
  working.then(end, end);
  for (; isWorking; await sleep(SAMPLING_MS)) peak = Math.max(peak, await residentBytes(processes));
  await working;
  return Math.max(peak, await residentBytes(processes)) - before;
}
