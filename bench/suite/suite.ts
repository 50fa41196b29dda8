// What runs beside the engines, in a page or a Node process. The harness calls it, and every clock is read here.
// It imports no engine until it is asked to, since a first step's time includes that.

import { answering } from './calls.js';
import type { EngineInfo } from 'gradwire';
import type { Outputs, Placement, Setup, Trial } from '../engines/engine.js';
import { ENGINES, type AnyEngine } from '../engines/index.js';
import type { Finding, InOneHost, Servers, Setting } from '../measurements/measurement.js';
import { RandomData, type HostArray } from '../workloads/data.js';
import { ROWS, type EngineName, type RowName } from '../workloads/rows.js';
import { median } from '../workloads/statistics.js';
import { takeTurn } from '../workloads/turn.js';

export interface Turn {
  /** The time of each step. */
  readonly milliseconds: number[];
  /** The mean for a step. */
  readonly dispatches?: number;
}

interface Prepared {
  readonly engine: AnyEngine;
  trial: Trial;
  /** What each output is measured from. A step changes a weight so little that only the change is telling. */
  readonly origins: (HostArray | undefined)[];
  outputs: Outputs;
  /** When the engine's import began. */
  readonly start: number;
}

const prepared = new Map<EngineName, Prepared>();

const loading = (): Promise<typeof import('../measurements/weights.js')> =>
  import('../measurements/weights.js');

const suite = {
  warmUpLoading: async (setup: Setup) => (await loading()).warmUpLoading(setup),
  readFile: async (source: string) => (await loading()).readFile(source),
  loadFile: async (source: string) => (await loading()).loadFile(source),

  async measureRemote(servers: Servers, samples: number, setup: Setup): Promise<Finding[]> {
    const [gw, { remoteDevice }] = await Promise.all([
      import('gradwire'),
      import('../measurements/remote.js'),
    ]);
    await gw.init(setup);
    return remoteDevice(servers, samples);
  },

  describe: async (setup: Setup): Promise<EngineInfo> => (await import('gradwire')).init(setup),

  /** Uploads a row's inputs in place of the engine's last ones. */
  async prepare(name: EngineName, row: RowName, setup: Setup): Promise<Placement> {
    prepared.get(name)?.trial.dispose();
    prepared.delete(name);
    const inputs = ROWS[row].inputs(new RandomData());
    const start = performance.now();
    const { engine } = await ENGINES[name](setup);
    const placement = await engine.start(setup);
    const trial = engine.workloads[row]!(inputs);
    const origins = ROWS[row].trains ? [undefined, ...inputs.slice(2)] : [];
    prepared.set(name, { engine, trial, origins, outputs: [], start });
    return placement;
  },

  /** Gives nothing if the engine has no kernel for the row. */
  async turn(name: EngineName, duration: number): Promise<Turn | undefined> {
    const current = prepared.get(name)!;
    const { engine, trial } = current;
    const before = await engine.dispatches?.();
    try {
      const milliseconds = await takeTurn(async () => (current.outputs = await trial.step()), duration);
      const after = await engine.dispatches?.();
      return { milliseconds, dispatches: after && (after - before!) / milliseconds.length };
    } catch (error) {
      if (engine.lacksKernel?.(error)) return undefined;
      throw error;
    }
  },

  async firstStep(name: EngineName, row: RowName, setup: Setup): Promise<[Placement, Turn | undefined]> {
    const placement = await suite.prepare(name, row, setup);
    const turn = await suite.turn(name, 0);
    return [placement, turn && { ...turn, milliseconds: [performance.now() - prepared.get(name)!.start] }];
  },

  /** Of an engine's two ways to step, later turns take the faster. Gives whether that is the blocking one. */
  async warmUp(name: EngineName, duration: number): Promise<boolean> {
    const current = prepared.get(name)!;
    const { step, blockingStep } = current.trial;
    const usual = median(await takeTurn(step, duration));
    if (!blockingStep || median(await takeTurn(blockingStep, duration)) >= usual) return false;
    current.trial = { ...current.trial, step: blockingStep };
    return true;
  },

  /** The outputs of the engine's last step, in a form that can be compared with another's. */
  results(name: EngineName): Float32Array[] {
    const { trial, origins, outputs } = prepared.get(name)!;
    return (trial.relayout?.(outputs) ?? outputs).map((values, output) =>
      Float32Array.from(values, (value, i) => value - (origins[output]?.data[i] ?? 0)),
    );
  },

  async measure(name: InOneHost, samples: number, setup: Setup): Promise<Finding[]> {
    const [gw, { engine }, { MEASUREMENTS }] = await Promise.all([
      import('gradwire'),
      import('../engines/gradwire.js'),
      import('../measurements/index.js'),
    ]);
    const restart: Setting['restart'] = async (changes) => {
      await gw.shutdown();
      return engine.start({ ...setup, ...changes });
    };
    await restart();
    return MEASUREMENTS[name]({ samples, restart });
  },
};

export type Suite = typeof suite;

export const answer = answering(suite);
