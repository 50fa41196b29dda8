// One run of the benchmark. A missed target is reported; only an error or a disagreement fails the run.

import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { dirname, join } from 'node:path';
import type { Setup } from '../engines/engine.js';
import { appliesTo } from '../measurements/measurement.js';
import manifest from '../package.json' with { type: 'json' };
import { compare } from './comparison.js';
import { call, withHost, type Host, type Launch } from './host.js';
import { parseOptions, USAGE, type Options } from './options.js';
import type { measureRemote } from './remote.js';
import { markdownOf, type Report } from './report.js';
import { weightsFile } from './weights-file.js';

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The kit for a GPU host has no server, and leaves out what needs one. */
type Serving = typeof measureRemote | undefined;

async function runRows(
  options: Options,
  asked: Setup,
  launch: Launch,
  host: Host,
  serving: Serving,
): Promise<Report> {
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
  const findings = await runEach(measurements, async (name) => {
    if (name === 'weights-file') return weightsFile(launch, setup, options.node);
    if (name === 'remote') return serving?.(setup, options.samples) ?? [];
    return call(host, 'measure', name, options.samples, setup);
  });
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

/** Makes ready what hosts need, for as long as `use` runs. */
export type WithLaunch = (options: Options, use: (launch: Launch) => Promise<void>) => Promise<void>;

/** Resolves to the exit code. By default the results go below `folder`. */
export async function runBenchmark(
  args: string[],
  folder: string,
  withLaunch: WithLaunch,
  serving?: Serving,
): Promise<number> {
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
  await withLaunch(options, async (launch) => {
    for (const setup of options.setups) {
      const report = await withHost(launch, (host) => runRows(options, setup, launch, host, serving));
      console.log(await markdownOf(report));
      reports.push(report);
    }
  });
  const path = options.json ?? join(folder, `results/${options.node ? 'node' : 'chromium'}.json`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `${JSON.stringify(reports, null, 2)}\n`);
  console.error(`Wrote ${path}`);
  return reports.some(({ failures }) => failures.length > 0) ? 1 : 0;
}
