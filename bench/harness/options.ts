// The command line.

import { parseArgs } from 'node:util';
import type { Setup } from '../engines/engine.js';
import { MEASUREMENT_NAMES, type MeasurementName } from '../measurements/measurement.js';
import { DEVICES, ENGINE_NAMES, ROWS, type EngineName, type RowName } from '../workloads/rows.js';
import { TURN_MS } from '../workloads/turn.js';

export interface Options {
  readonly rows: RowName[];
  readonly measurements: MeasurementName[];
  readonly engines: EngineName[];
  readonly samples: number;
  /** One for each device to run on. */
  readonly setups: Setup[];
  readonly node: boolean;
  readonly json?: string;
  readonly help: boolean;
}

const ROW_NAMES = Object.keys(ROWS) as RowName[];
const KERNELS = ['register', 'workgroup', 'subgroup'] as const;
const DEFAULT_SAMPLES = 15;

export const USAGE = `Usage: npm run bench -- [options]

  --device name   ${DEVICES.join(' or ')}. Without it, both run
  --threads n     Every engine's threads on the CPU. By default, as many as Gradwire takes
  --only a,b      Rows to run, by name or by the start of one ("odd")
                  Compared: ${ROW_NAMES.join(', ')} (science only if named)
                  Gradwire alone: ${MEASUREMENT_NAMES.join(', ')} (only if named)
  --engines a,b   ${ENGINE_NAMES.join(', ')}
  --samples n     Turns for each timing (${DEFAULT_SAMPLES}), of ${TURN_MS} ms or one step. Slow engines take fewer, down to 3
  --kernels name  Gradwire's WebGPU kernels: ${KERNELS.join(', ')}
  --node          Run in Node, not in Chromium
  --json path     Where the results go (bench/results/chromium.json or node.json)`;

/** The names that a list asks for, in their own order. No list asks for them all. */
function chosen<Name extends string>(flag: string, list: string | undefined, names: readonly Name[]): Name[] {
  const starts = list?.split(',') ?? [''];
  const unknown = starts.find((start) => !names.some((name) => name.startsWith(start)));
  if (unknown !== undefined) throw new Error(`--${flag} does not know "${unknown}"`);
  return names.filter((name) => starts.some((start) => name.startsWith(start)));
}

function oneOf<Name extends string>(
  flag: string,
  text: string | undefined,
  names: readonly Name[],
): Name | undefined {
  const name = names.find((each) => each === text);
  if (text !== undefined && !name) throw new Error(`--${flag} does not know "${text}"`);
  return name;
}

function countOf(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${flag} must be a whole number above zero, not "${text}"`);
  return Number(text);
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      device: { type: 'string' },
      threads: { type: 'string' },
      only: { type: 'string' },
      engines: { type: 'string' },
      samples: { type: 'string' },
      kernels: { type: 'string' },
      json: { type: 'string' },
      node: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const device = oneOf('device', values.device, DEVICES);
  const kernels = oneOf('kernels', values.kernels, KERNELS);
  const threads = countOf('threads', values.threads);
  if (kernels && device === 'cpu') throw new Error('--kernels is for --device webgpu');
  if (threads && device === 'webgpu') throw new Error('--threads is for --device cpu');
  const setups: Setup[] = [
    { device: 'webgpu', kernels },
    { device: 'cpu', threads },
  ];
  const only = chosen('only', values.only, [...ROW_NAMES, ...MEASUREMENT_NAMES]);
  const engines = chosen('engines', values.engines, ENGINE_NAMES);
  return {
    rows: ROW_NAMES.filter((name) => only.includes(name) && (values.only || !name.startsWith('science'))),
    measurements: MEASUREMENT_NAMES.filter(
      (name) => only.includes(name) && engines.includes('gradwire') && (values.only || name !== 'soak'),
    ),
    engines,
    samples: countOf('samples', values.samples) ?? DEFAULT_SAMPLES,
    setups: setups.filter((setup) => !device || setup.device === device),
    node: values.node,
    json: values.json,
    help: values.help,
  };
}
