// Loads a 500 MB safetensors file in a new process: by its path in Node, and from a local server in Chromium.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Setup } from '../engines/engine.js';
import type { Finding } from '../measurements/measurement.js';
import { median, rounded, sum } from '../workloads/statistics.js';
import { call, withHost, type Host, type Launch } from './host.js';
import { memoryRise } from './resident.js';
import { withServedFolder } from './served-folder.js';

const MIB = 2 ** 20;
/** The matrices of some blocks, and an embedding. That comes last, when the rest already takes its memory. */
const TENSOR_MIB = [...new Array<number>(26).fill(16), 64];
const NAME = 'model.safetensors';
const ROUNDS = 3;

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
  const peak = await inNewHost((host) => memoryRise(host, () => call(host, 'loadFile', source)));
  const extra = peak - sum(TENSOR_MIB) * MIB;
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

export const weightsFile = (launch: Launch, setup: Setup, inNode: boolean): Promise<Finding[]> =>
  withServedFolder(async (folder, origin) => {
    await writeFile(join(folder, NAME), fileChunks());
    return findings(launch, inNode ? join(folder, NAME) : `${origin}/${NAME}`, setup);
  });
