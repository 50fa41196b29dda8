// Which device an op runs on, and what happens to an input that lies on another.

import { isInteger } from '../protocol/dtype.js';
import { GradwireError, show } from '../protocol/status.js';
import type { Connection } from './connection.js';
import type { Device } from './device.js';
import type { Handle } from './handle.js';
import { links } from './links.js';

/** What an op does with an input on another device. `'copyInt32'` copies indices and refuses the rest. */
export type MixedDevices = 'copy' | 'warn' | 'refuse' | 'copyInt32';

export const placement: {
  /** Where ops run now. Without it they follow their inputs. */
  device: Device | undefined;
  /** Until an engine has a second device, no op need look where its inputs are. */
  hasSeveral: boolean;
  /** Where an op with inputs on these devices runs, if anything says so. Custom devices add rules of their own. */
  choose(inputs: readonly (Device | undefined)[]): Device | undefined;
  /** The custom and remote devices by name, each as the function that gives it for an engine. */
  readonly custom: Map<string, (connection: Connection) => Device>;
} = {
  device: undefined,
  hasSeveral: false,
  choose: (inputs) => placement.device ?? commonDevice(inputs),
  custom: new Map(),
};

export function onDevice<T>(device: Device | undefined, work: () => T): T {
  const outer = placement.device;
  placement.device = device;
  try {
    return work();
  } finally {
    placement.device = outer;
  }
}

/** Where these disagree, a remote device wins, and then the default one. */
function commonDevice(devices: readonly (Device | undefined)[]): Device | undefined {
  return (
    devices.find((device) => links.connections.has(device?.connection as Connection)) ??
    devices.find((device) => device?.name === device?.connection.defaultName && device) ??
    devices.find(Boolean)
  );
}

/** Applies the policy to an input that is about to be copied to `target`. */
export function checkMayCopy({ device, dtype, shape }: Handle, target: Device, label: string): void {
  const { mixedDevices = 'copy' } = target.connection.options;
  // Before the worker has chosen its default device, `'auto'` may turn out to be the other device.
  if (mixedDevices === 'copy' || device.name === 'auto' || target.name === 'auto') return;
  if (mixedDevices === 'copyInt32' && isInteger(dtype)) return;
  const problem = `a ${dtype} input of shape ${show(shape)} is on ${device.name}, but the op runs on ${target.name}`;
  const remedy = `Move it with .to('${target.name}')`;
  if (mixedDevices !== 'warn') throw new GradwireError('INVALID_ARGUMENT', `${problem}. ${remedy}`);
  const warning = `Gradwire: ${label}: ${problem}, so it is copied. ${remedy}`;
  if (target.connection.warnings.has(label)) return;
  target.connection.warnings.add(label);
  console.warn(warning);
}
