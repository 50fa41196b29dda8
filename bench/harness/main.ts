// One run of the benchmark. A missed target is reported; only an error or a disagreement fails the run.

import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { dirname } from 'node:path';
import manifest from '../package.json' with { type: 'json' };
import { inChromium } from './chromium.js';
import { compare } from './comparison.js';
import { onDawn } from './dawn.js';
import { call, withHost, type Host, type Launch } from './host.js';
import { parseOptions, USAGE, type Options } from './options.js';
import { markdownOf, type Report } from './report.js';

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function runRows(options: Options, launch: Launch, host: Host): Promise<Report> {
  const failures: string[] = [];
  async function runEach<Name extends string, T>(
    names: Name[],
    run: (name: Name) => Promise<T>,
  ): Promise<T[]> {
    const results: T[] = [];
    for (const name of names) {
      console.error(`Running ${name}`);
      try {
        results.push(await run(name));
      } catch (error) {
        failures.push(`${name}: ${messageOf(error)}`);
      }
    }
    return results;
  }

  const device = await call(host, 'describe', options.device);
  const bench = { options, host, launch, adapter: device.adapter };
  const comparisons = await runEach(options.rows, (row) => compare(bench, row));
  const findings = await runEach(options.measurements, (name) =>
    call(host, 'measure', name, options.samples, options.device),
  );
  const versions = manifest.devDependencies;
  return {
    date: new Date().toISOString(),
    host: host.version,
    processor: `${availableParallelism()} cores of ${cpus()[0]?.model.trim() ?? 'an unnamed processor'}`,
    device,
    peers: { tfjs: versions['@tensorflow/tfjs-core'], jax: versions['@jax-js/jax'] },
    comparisons,
    findings: findings.flat(),
    failures,
  };
}

/** Resolves to the exit code. */
export async function main(args: string[]): Promise<number> {
  let options: Options;
  try {
    options = parseOptions(args);
  } catch (error) {
    console.error(`${messageOf(error)}\n\n${USAGE}`);
    return 2;
  }
  if (options.help) {
    console.log(USAGE);
    return 0;
  }

  const onPlatform = options.node ? onDawn : inChromium;
  const report = await onPlatform((launch) => withHost(launch, (host) => runRows(options, launch, host)));
  console.log((await markdownOf(report)).trimEnd());
  await mkdir(dirname(options.json), { recursive: true });
  await writeFile(options.json, `${JSON.stringify(report, null, 2)}\n`);
  console.error(`Wrote ${options.json}`);
  return report.failures.length > 0 ? 1 : 0;
}
