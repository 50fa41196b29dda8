// What runs beside the engines, in a page or a Node process. The harness calls it, and every clock is read here.

import * as gw from 'gradwire';
import type { Engine, Outputs, Trial } from '../engines/engine.js';
import { MEASUREMENTS } from '../measurements/index.js';
import type { Finding, MeasurementName } from '../measurements/measurement.js';
import { RandomData, type HostArray } from '../workloads/data.js';
import { ROWS, type EngineName, type RowName } from '../workloads/rows.js';

export interface Sample {
  readonly milliseconds: number;
  readonly dispatches?: number;
}

interface Prepared {
  readonly engine: Engine;
  readonly trial: Trial;
  /** What each output is measured from. A step changes a weight so little that only the change is telling. */
  readonly origins: (HostArray | undefined)[];
  outputs: Outputs;
}

/** A peer is loaded only if it is asked for. */
const ENGINES: Record<EngineName, () => Promise<{ engine: Engine }>> = {
  gradwire: () => import('../engines/gradwire.js'),
  tfjs: () => import('../engines/tfjs.js'),
  jax: () => import('../engines/jax.js'),
};

const prepared = new Map<EngineName, Prepared>();

const suite = {
  describe: (options: gw.DeviceOptions): Promise<gw.EngineInfo> => gw.init({ device: 'webgpu', ...options }),

  /** Uploads a row's inputs in place of the engine's last ones, and gives the name of its adapter. */
  async prepare(name: EngineName, row: RowName, options: gw.DeviceOptions): Promise<string> {
    prepared.get(name)?.trial.dispose();
    prepared.delete(name);
    const { engine } = await ENGINES[name]();
    const adapter = await engine.start(options);
    const inputs = ROWS[row].inputs(new RandomData());
    const origins = ROWS[row].trains ? [undefined, ...inputs.slice(2)] : [];
    prepared.set(name, { engine, trial: engine.workloads[row](inputs), origins, outputs: [] });
    return adapter;
  },

  async sample(name: EngineName): Promise<Sample> {
    const current = prepared.get(name)!;
    const before = await current.engine.dispatches?.();
    const start = performance.now();
    current.outputs = await current.trial.step();
    const milliseconds = performance.now() - start;
    const after = await current.engine.dispatches?.();
    return { milliseconds, dispatches: after === undefined ? undefined : after - before! };
  },

  /** The outputs of the engine's last sample, in a form that can be compared with another's. */
  results(name: EngineName): Float32Array[] {
    const { trial, origins, outputs } = prepared.get(name)!;
    return (trial.relayout?.(outputs) ?? outputs).map((values, output) =>
      Float32Array.from(values, (value, i) => value - (origins[output]?.data[i] ?? 0)),
    );
  },

  async measure(name: MeasurementName, samples: number, options: gw.DeviceOptions): Promise<Finding[]> {
    const restart = async (): Promise<void> => {
      await gw.shutdown();
      await suite.describe(options);
    };
    await restart();
    return MEASUREMENTS[name]({ samples, restart });
  },
};

export type Suite = typeof suite;

export interface Call {
  readonly method: keyof Suite;
  readonly args: unknown[];
}

export type Answer = { readonly value: unknown } | { readonly error: string };

export async function answer({ method, args }: Call): Promise<Answer> {
  try {
    return { value: await (suite[method] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    return { error: String(error) };
  }
}
