// Starts and ends the one engine that this copy of the package has.

import { checkFunction } from '../protocol/arguments.js';
import type { DeviceName, EngineInfo } from '../protocol/devices.js';
import type { Stats } from '../protocol/program.js';
import { GradwireError, show } from '../protocol/status.js';
import { Connection, lossListeners, type Thread } from './connection.js';
import { deviceNameOf, initOptionsOf, type InitOptions } from './engine-options.js';
import { links } from './links.js';
import { checking, checkingAsync } from './naming-errors.js';

export type Host = (worker: InitOptions['worker']) => Thread;

let host: Host = () => {
  throw new GradwireError('FAILED_PRECONDITION', "only a subpath was imported. Add import 'gradwire'");
};
let current: Connection | undefined;
/** How to start again after a loss. */
let lastStart: { readonly options: InitOptions; readonly startThread: Host } | undefined;

/** Each entry of the package says how its platform starts a worker. */
export function setHost(startThread: Host): void {
  host = startThread;
}

export const running = (): Connection | undefined => (current?.ending ? undefined : current);

/** This engine, also if it has failed, and the remote ones. */
export const everyEngine = (): Connection[] => [current ?? [], ...links.connections].flat();

export const connect = (options?: InitOptions, startThread?: Host): Connection =>
  running() ?? start({ ...lastStart?.options, ...options }, startThread ?? lastStart?.startThread ?? host);

function start(options: InitOptions, startThread: Host): Connection {
  const { worker } = options;
  const connection = (current = new Connection(startThread(worker), options));
  // A Worker object cannot be started twice, so a restart must do without it.
  const again = Object(worker).terminate ? { ...options, worker: undefined } : options;
  const remember = (): unknown => current === connection && (lastStart = { options: again, startThread });
  connection.started.then(remember, () => {});
  return connection;
}

/**
 * Calls `listener` whenever the engine ends unasked: its GPU was lost, or its worker died or did not start. The next op
 * starts it again, with the same options. It gives the function that stops the listening.
 */
export function onLost(listener: (error: GradwireError) => void): () => void {
  checking('onLost', () => checkFunction(listener));
  lossListeners.add(listener);
  return () => void lossListeners.delete(listener);
}

const DEFAULTS: InitOptions = {
  powerPreference: 'high-performance',
  limits: 'adapter',
  mixedDevices: 'copy',
};

/**
 * Starts the engine, and resolves to its default device. The first op does the same with the default options.
 * It may be called again; options that conflict with the running engine give `FAILED_PRECONDITION`.
 */
export function init<Name extends DeviceName = DeviceName>(
  options?: (InitOptions & { readonly device?: Name | 'auto' }) | null,
): Promise<Extract<EngineInfo, { device: Name }>>;
export function init(options?: InitOptions | null): Promise<EngineInfo> {
  return checkingAsync('init', async () => {
    const checked = initOptionsOf(options);
    const connection = connect(checked);
    const info = await connection.ready();
    const { worker: _, ...wanted } = checked;
    const [asked, actual]: InitOptions[] = [
      connection.options,
      { ...DEFAULTS, ...connection.options, ...info },
    ];
    for (const name of Object.keys(wanted) as (keyof typeof wanted)[]) {
      if (wanted[name] === actual[name] || wanted[name] === asked[name] || wanted[name] === 'auto') continue;
      const conflict = `the engine already runs with ${name} ${show(actual[name])}, not ${show(wanted[name])}`;
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `${conflict}. Call init before any op, or shutdown first`,
      );
    }
    return info;
  });
}

/** Waits for all queued work, and rejects with a failure that no read has reported. */
export async function sync(): Promise<void> {
  // An engine that failed is still asked, so that lost work is never taken for finished work.
  await Promise.all(everyEngine().map((connection) => connection.sync()));
}

/** Ends the engine. Pending reads reject with `CANCELLED`, and its tensors can no longer be used. */
export async function shutdown(): Promise<void> {
  const ending = current;
  current = lastStart = undefined;
  await ending?.close({ code: 'CANCELLED', message: 'the engine was shut down' });
}

/** The figures of one device, or of all that are live, once the ops so far have been handed over. */
export function stats(device?: DeviceName | null): Promise<Stats> {
  return checkingAsync('stats', () => connect().stats(device == null ? undefined : deviceNameOf(device)));
}

/** How many values are alive, those that tapes hold included, and how many bytes their dtypes store them in. */
export function memory(): { numTensors: number; numBytes: number } {
  const total = { numTensors: 0, numBytes: 0 };
  for (const { ledger, hasEnded } of everyEngine().flatMap(({ devices }) => devices)) {
    if (hasEnded) continue;
    total.numTensors += ledger.numTensors;
    total.numBytes += ledger.numBytes;
  }
  return total;
}
