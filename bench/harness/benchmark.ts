// One run of the benchmark. A missed target is reported; only an error or a disagreement fails the run.

import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { dirname } from 'node:path';
import type { Setup } from '../engines/engine.js';
import { appliesTo } from '../measurements/measurement.js';
import manifest from '../package.json' with { type: 'json' };
import { inChromium } from './chromium.js';
import { compare } from './comparison.js';
import { call, withHost, type Host, type Launch } from './host.js';
import { inNode } from './node.js';
import { parseOptions, USAGE, type Options } from './options.js';
import { markdownOf, type Report } from './report.js';
import { weightsFile } from './weights-file.js';

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function runRows(options: Options, asked: Setup, launch: Launch, host: Host): Promise<Report> {
  const failures: string[] = [];
  async function runEach<Name extends string, T>(
    names: Name[],
    run: (name: Name) => Promise<T>,
  ): Promise<T[]> {
    const results: T[] = [];
    for (const name of names) {
      console.error(`Running ${name} on ${asked.device}`);
      try {
        results.push(await run(name));
      } catch (error) {
        failures.push(`${name}: ${messageOf(error)}`);
      }
    }
    return results;
  }

  const device = await call(host, 'describe', asked);
  // The peers are held to the threads that Gradwire has.
  const setup = device.device === 'cpu' ? { ...asked, threads: device.threads } : asked;
  const bench = {
    options,
    host,
    launch,
    setup,
    adapter: device.device === 'cpu' ? undefined : device.adapter,
  };
  const comparisons = await runEach(options.rows, (row) => compare(bench, row));
  const measurements = options.measurements.filter((name) => appliesTo(name, setup.device));
  const findings = await runEach(measurements, (name) =>
    name === 'weights-file'
      ? weightsFile(launch, setup, options.node)
      : call(host, 'measure', name, options.samples, setup),
  );
  const versions = manifest.devDependencies;
  return {
    date: new Date().toISOString(),
    host: host.version,
    processor: `${availableParallelism()} cores of ${cpus()[0]?.model.trim() ?? 'an unnamed processor'}`,
    device,
    peers: {
      tfjs: versions['@tensorflow/tfjs-core'],
      jax: versions['@jax-js/jax'],
      onnx: versions['onnxruntime-web'],
    },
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

  const reports: Report[] = [];
  await (options.node ? inNode : inChromium)(async (launch) => {
    for (const setup of options.setups) {
      const report = await withHost(launch, (host) => runRows(options, setup, launch, host));
      console.log(await markdownOf(report));
      reports.push(report);
    }
  });
  await mkdir(dirname(options.json), { recursive: true });
  await writeFile(options.json, `${JSON.stringify(reports, null, 2)}\n`);
  console.error(`Wrote ${options.json}`);
  return reports.some(({ failures }) => failures.length > 0) ? 1 : 0;
}
