// In Node, a writer runs as long as its process does.

import { createHash } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { DAY_MS, partsOf, type Writers } from './claims.js';

const PID_NAMESPACE = '/proc/self/ns/pid';
const MACHINE_DIGITS = 8;

let machineId: string | undefined;

/** Two containers can share a host name and a disk, and still not see each other's processes. */
const machine = (): string =>
  (machineId ??= createHash('sha256')
    .update(hostname() + (existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : ''))
    .digest('hex')
    .slice(0, MACHINE_DIGITS));

function isAlive(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process is there.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export const processes: Writers = {
  name: () => machine() + process.pid,
  run: (_, work) => work(),
  async isRunning(claim) {
    const { time, writer } = partsOf(claim);
    if (!writer.startsWith(machine())) return undefined;
    const pid = Number(writer.slice(MACHINE_DIGITS));
    // Process ids are used again, and a restarted container gets the very same.
    if (pid === process.pid) return time >= Math.floor(performance.timeOrigin);
    if (!isAlive(pid)) return false;
    return Date.now() - time < DAY_MS ? true : undefined;
  },
};
