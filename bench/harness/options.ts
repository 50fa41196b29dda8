// The command line.

import { parseArgs } from 'node:util';
import type { DeviceOptions } from 'gradwire';
import { MEASUREMENT_NAMES, type MeasurementName } from '../measurements/measurement.js';
import { ENGINE_TITLES, ROWS, type EngineName, type RowName } from '../workloads/rows.js';
import { fromBench } from './build.js';

export interface Options {
  readonly rows: RowName[];
  readonly measurements: MeasurementName[];
  readonly engines: EngineName[];
  readonly samples: number;
  readonly device: DeviceOptions;
  readonly node: boolean;
  readonly json: string;
  readonly help: boolean;
}

const ROW_NAMES = Object.keys(ROWS) as RowName[];
const ENGINE_NAMES = Object.keys(ENGINE_TITLES) as EngineName[];
const KERNELS = ['register', 'workgroup', 'subgroup'] as const;
const DEFAULT_SAMPLES = 15;

export const USAGE = `Usage: npm run bench -- [options]

  --only a,b      Rows to run, by name or by the start of one ("odd")
                  Compared: ${ROW_NAMES.join(', ')}
                  Gradwire alone: ${MEASUREMENT_NAMES.join(', ')}
  --engines a,b   ${ENGINE_NAMES.join(', ')}
  --samples n     Samples for each timing (${DEFAULT_SAMPLES}). Slow engines take fewer, down to 3
  --kernels name  Gradwire's kernel family: ${KERNELS.join(', ')}
  --node          Run in Node on Dawn, not in Chromium
  --json path     Where the results go (bench/results/chromium.json or node.json)`;

/** The names that a list asks for, in their own order. No list asks for them all. */
function chosen<Name extends string>(flag: string, list: string | undefined, names: readonly Name[]): Name[] {
  const starts = list?.split(',') ?? [''];
  const unknown = starts.find((start) => !names.some((name) => name.startsWith(start)));
  if (unknown !== undefined) throw new Error(`--${flag} does not know "${unknown}"`);
  return names.filter((name) => starts.some((start) => name.startsWith(start)));
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      only: { type: 'string' },
      engines: { type: 'string' },
      samples: { type: 'string' },
      kernels: { type: 'string' },
      json: { type: 'string' },
      node: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const samples = Number(values.samples ?? DEFAULT_SAMPLES);
  if (!Number.isInteger(samples) || samples < 1) {
    throw new Error(`--samples must be a whole number above zero, not "${values.samples}"`);
  }
  const kernels = KERNELS.find((family) => family === values.kernels);
  if (values.kernels !== undefined && !kernels)
    throw new Error(`--kernels does not know "${values.kernels}"`);
  const only = chosen('only', values.only, [...ROW_NAMES, ...MEASUREMENT_NAMES]);
  const engines = chosen('engines', values.engines, ENGINE_NAMES);
  return {
    rows: ROW_NAMES.filter((name) => only.includes(name)),
    measurements: MEASUREMENT_NAMES.filter((name) => only.includes(name) && engines.includes('gradwire')),
    engines,
    samples,
    device: kernels ? { kernels } : {},
    node: values.node,
    json: values.json ?? fromBench(`results/${values.node ? 'node' : 'chromium'}.json`),
    help: values.help,
  };
}
