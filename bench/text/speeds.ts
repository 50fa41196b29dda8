// Gradwire and its peers take turns at one model, each in a browser of its own.

import { execFileSync } from 'node:child_process';
import { callerOf, type Host, type Launch } from '../harness/host.js';
import { median } from '../workloads/statistics.js';
import type { Page, RunnerName } from './page.js';
import type { Job, Speeds } from './runner.js';

export const call = callerOf<Page>();

/** No two rounds share a first letter, so that no engine reuses its cache. */
export const promptFor = (round: number, { promptLength }: Job): string =>
  Array.from({ length: promptLength }, (_, i) => String.fromCharCode(97 + ((round + i * i) % 26))).join('');

export interface Comparison {
  readonly speeds: Map<string, Speeds>;
  readonly failures: string[];
  readonly dispatches: number;
}

export async function compare(
  launch: Launch,
  job: Job,
  names: readonly RunnerName[],
  rounds: number,
): Promise<Comparison> {
  const [hosts, failures] = [[] as Host[], [] as string[]];
  const running: [RunnerName, Host, Speeds[]][] = [];
  try {
    for (const name of names) {
      const host = await launch();
      hosts.push(host);
      try {
        await call(host, 'load', name, job);
        await call(host, 'reply', promptFor(0, job));
        running.push([name, host, []]);
      } catch (error) {
        if (name === 'Gradwire') throw error;
        failures.push(
          `${name} did not run ${job.format} on ${job.setup.device}: ${(error as Error).message}`,
        );
      }
    }
    for (let round = 1; round <= rounds; round++)
      for (const [, host, samples] of running) samples.push(await call(host, 'reply', promptFor(round, job)));
    const medians = (samples: Speeds[]): Speeds => ({
      prompt: median(samples.map(({ prompt }) => prompt)),
      decoding: median(samples.map(({ decoding }) => decoding)),
    });
    const speeds = new Map(running.map(([name, , samples]) => [name, medians(samples)]));
    return { speeds, failures, dispatches: await call(hosts[0], 'dispatchesPerToken') };
  } finally {
    await Promise.all(hosts.map((host) => host.close()));
  }
}

export function nativeSpeeds(
  program: string,
  path: string,
  { setup, promptLength, replyLength }: Job,
): Speeds {
  const options = [
    '-m',
    path,
    '-t',
    setup.threads,
    '-p',
    promptLength,
    '-n',
    replyLength,
    '-r',
    3,
    '-o',
    'json',
  ];
  const report = execFileSync(program, options.map(String), {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [prompt, decoding] = JSON.parse(report).map(({ avg_ts }: { avg_ts: number }) => avg_ts);
  return { prompt, decoding };
}
