// Loads a 500 MB safetensors file in a new process: by its path in Node, and from a local server in Chromium.

import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import sirv from 'sirv';
import type { Setup } from '../engines/engine.js';
import type { Finding } from '../measurements/measurement.js';
import { median, rounded, sum } from '../workloads/statistics.js';
import { call, withHost, type Host, type Launch } from './host.js';

const MIB = 2 ** 20;
/** The matrices of some blocks, and an embedding. That comes last, when the rest already takes its memory. */
const TENSOR_MIB = [...new Array<number>(26).fill(16), 64];
const NAME = 'model.safetensors';
const ROUNDS = 3;
const SAMPLING_MS = 10;

const CORS = { 'Access-Control-Allow-Origin': '*', 'Access-Control-Expose-Headers': 'Content-Range' };

function* fileChunks(): Iterable<Uint8Array> {
  let at = 0;
  const described = TENSOR_MIB.map((size) => ({
    dtype: 'F32',
    shape: [size * 256, 1024],
    data_offsets: [at, (at += size * MIB)],
  }));
  const header = Buffer.from(JSON.stringify({ ...described }));
  yield new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer);
  yield header;
  const values = new Uint8Array(Float32Array.from({ length: MIB / 4 }, Math.random).buffer);
  for (let i = 0; i < sum(TENSOR_MIB); i++) yield values;
}

async function residentBytes(processes: readonly number[]): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', processes.join()]);
  return 1024 * sum(stdout.trim().split(/\s+/).map(Number));
}

/** How far the host's memory rises above where it began and the tensors themselves. */
async function extraBytes(host: Host, source: string): Promise<number> {
  const processes = await host.processes();
  const before = await residentBytes(processes);
  let [peak, isLoading] = [before, true];
  const loading = call(host, 'loadFile', source).finally(() => (isLoading = false));
  for (; isLoading; await sleep(SAMPLING_MS)) peak = Math.max(peak, await residentBytes(processes));
  await loading;
  return Math.max(peak, await residentBytes(processes)) - before - sum(TENSOR_MIB) * MIB;
}

async function findings(launch: Launch, source: string, setup: Setup): Promise<Finding[]> {
  const inNewHost = <T>(use: (host: Host) => Promise<T>): Promise<T> =>
    withHost(launch, async (host) => {
      await call(host, 'warmUpLoading', setup);
      return use(host);
    });
  const [plain, loads, tasks, counts]: number[][] = [[], [], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    plain.push(await inNewHost((host) => call(host, 'readFile', source)));
    const { milliseconds, longestTask, longTasks } = await inNewHost((host) =>
      call(host, 'loadFile', source),
    );
    loads.push(milliseconds);
    tasks.push(longestTask);
    if (longTasks !== undefined) counts.push(longTasks);
  }
  const extra = await inNewHost((host) => extraBytes(host, source));
  const title = 'Loading 500 MB of safetensors';
  const largest = Math.max(...TENSOR_MIB);
  return [
    {
      title: `${title}: speed over a plain read`,
      value: median(plain) / median(loads),
      unit: 'x',
      detail: `${rounded(median(plain))} ms / ${rounded(median(loads))} ms`,
      atLeast: 0.5,
    },
    {
      title: `${title}: longest page task`,
      value: Math.max(...tasks),
      unit: 'ms',
      detail: 'longest gap of a 4 ms timer',
      atMost: 50,
    },
    ...(counts.length > 0
      ? [
          {
            title: `${title}: tasks over 50 ms`,
            value: sum(counts),
            unit: '',
            detail: 'Long Tasks API',
            atMost: 0,
          } as const,
        ]
      : []),
    {
      title: `${title}: extra memory over its largest tensor`,
      value: extra / MIB / largest,
      unit: 'x',
      detail: `${rounded(extra / MIB)} MiB / ${largest} MiB`,
      atMost: 2,
    },
  ];
}

export async function weightsFile(launch: Launch, setup: Setup, inNode: boolean): Promise<Finding[]> {
  const folder = await mkdtemp(join(tmpdir(), 'gradwire-bench-'));
  const setHeaders = (response: { setHeaders(headers: Headers): unknown }): unknown =>
    response.setHeaders(new Headers(CORS));
  const server = createServer(sirv(folder, { dev: true, setHeaders })).listen(0, '127.0.0.1');
  try {
    await once(server, 'listening');
    await writeFile(join(folder, NAME), fileChunks());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${NAME}`;
    return await findings(launch, inNode ? join(folder, NAME) : url, setup);
  } finally {
    server.close().closeAllConnections();
    await rm(folder, { recursive: true });
  }
}
