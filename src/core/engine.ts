// Starts and ends the one engine that this copy of the package has.

import type { DeviceOptions, EngineInfo, Stats } from '../protocol/program.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { oneOf, optionsOf } from './arguments.js';
import { Connection, type Thread } from './connection.js';
import { named } from './op.js';

/** How the engine is started. */
export interface InitOptions extends DeviceOptions {
  /** `'auto'`, the default, and `'webgpu'` both take any WebGPU adapter. */
  readonly device?: 'auto' | 'webgpu' | 'cpu';
  /**
   * For a page whose Content Security Policy forbids a blob: the URL at which it serves `gradwire/worker.js`,
   * or a new Worker that runs that file. The engine terminates the worker when it ends.
   */
  readonly worker?: string | URL | Worker;
}

export type Host = (worker: InitOptions['worker']) => Thread;

let host: Host;
let current: Connection | undefined;

/** Each entry of the package says how its platform starts a worker. */
export function setHost(startThread: Host): void {
  host = startThread;
}

const running = (): Connection | undefined => (current?.ending ? undefined : current);

export function connect(options: DeviceOptions = {}, worker?: InitOptions['worker']): Connection {
  return running() ?? (current = new Connection(host(worker), options));
}

const DEFAULTS: DeviceOptions = { powerPreference: 'high-performance', limits: 'adapter' };

function checkOptions(given: InitOptions | undefined): InitOptions {
  const options = optionsOf(given, [
    'device',
    'worker',
    'powerPreference',
    'limits',
    'kernels',
    'memoryBudget',
  ]);
  const { device = 'auto', powerPreference, limits, kernels, memoryBudget } = options;
  if (oneOf('device', device, ['auto', 'webgpu', 'cpu']) === 'cpu') {
    throw new GradwireError('UNAVAILABLE', "this release has no CPU device. Use device: 'auto'");
  }
  if (powerPreference !== undefined)
    oneOf('powerPreference', powerPreference, ['low-power', 'high-performance']);
  if (limits !== undefined) oneOf('limits', limits, ['adapter', 'default']);
  if (kernels !== undefined) oneOf('kernels', kernels, ['register', 'workgroup', 'subgroup']);
  if (memoryBudget !== undefined && !(typeof memoryBudget === 'number' && memoryBudget > 0)) {
    throw invalid(`memoryBudget must be a number of bytes above zero, not ${show(memoryBudget)}`);
  }
  return options;
}

/**
 * Starts the engine, and resolves to what it runs on. The first op does the same with the default options.
 * It may be called again; options that conflict with the running engine give `FAILED_PRECONDITION`.
 */
export async function init(options?: InitOptions): Promise<EngineInfo> {
  try {
    const { device: _, worker, ...wanted } = checkOptions(options);
    const connection = connect(wanted, worker);
    const info = await connection.started;
    const actual: DeviceOptions = { ...DEFAULTS, ...connection.options, kernels: info.kernels };
    for (const name of Object.keys(wanted) as (keyof DeviceOptions)[]) {
      if (wanted[name] === actual[name]) continue;
      const conflict = `the engine already runs with ${name} ${show(actual[name])}, not ${show(wanted[name])}`;
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `${conflict}. Call init before any op, or shutdown first`,
      );
    }
    return { ...info };
  } catch (error) {
    throw named('init', error);
  }
}

/** Waits for all queued work, and rejects with a failure that no read has reported. */
export async function sync(): Promise<void> {
  // An engine that failed is still asked, so that lost work is never taken for finished work.
  await current?.sync();
}

/** Ends the engine. Pending reads reject with `CANCELLED`, and its tensors can no longer be used. */
export async function shutdown(): Promise<void> {
  const ending = current;
  current = undefined;
  await ending?.close({ code: 'CANCELLED', message: 'the engine was shut down' });
}

/** The engine's own figures, once the ops so far have been handed to the device. */
export async function stats(): Promise<Stats> {
  return connect().stats();
}

/** How many values are alive, those that tapes hold included, and how many bytes they would read as. */
export function memory(): { numTensors: number; numBytes: number } {
  const { numTensors = 0, numBytes = 0 } = running()?.ledger ?? {};
  return { numTensors, numBytes };
}
