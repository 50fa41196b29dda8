// What an engine and its devices may be asked for.

import { integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import {
  DEVICE_NAMES,
  type AddedDeviceName,
  type DeviceChoice,
  type DeviceName,
  type DeviceOptions,
} from '../protocol/devices.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { placement, type MixedDevices } from './placement.js';

/** How the engine is started. The options of a device hold for each one that is not given its own. */
export interface InitOptions extends DeviceOptions {
  /** The default device. `'auto'` takes a hardware GPU, else the CPU. `'webgpu'` takes any adapter. */
  readonly device?: DeviceChoice;
  /** What an op does with an input on another device. The default is `'copy'`. */
  readonly mixedDevices?: MixedDevices;
  /**
   * For a page whose Content Security Policy forbids a blob: the URL at which it serves `gradwire/worker.js`,
   * or a new Worker that runs that file, or a function that makes one, which also serves a start after a loss.
   * The engine terminates the worker when it ends.
   */
  readonly worker?: string | URL | Worker | (() => Worker);
}

const DEVICE_OPTIONS = ['powerPreference', 'limits', 'kernels', 'threads', 'memoryBudget'] as const;
const MOST_THREADS = 256;

export function deviceNameOf(value: unknown): DeviceName {
  if (typeof value !== 'string') return oneOf('the device', value, DEVICE_NAMES);
  const name = DEVICE_NAMES.find((each) => each === value.toLowerCase());
  if (name) return name;
  throw new GradwireError('NOT_FOUND', `there is no device ${show(value)}. Use "webgpu" or "cpu"`);
}

/** A place for tensors, which may also be a custom device. */
export function placeNameOf(value: unknown): DeviceName | AddedDeviceName {
  const name = typeof value === 'string' && value.toLowerCase();
  return name && placement.custom.has(name) ? (name as AddedDeviceName) : deviceNameOf(value);
}

export function deviceOptionsOf(given: DeviceOptions | null | undefined): DeviceOptions {
  const options = optionsOf(given, DEVICE_OPTIONS);
  const { powerPreference, limits, kernels, threads, memoryBudget } = options;
  if (powerPreference !== undefined)
    oneOf('powerPreference', powerPreference, ['low-power', 'high-performance']);
  if (limits !== undefined) oneOf('limits', limits, ['adapter', 'default', 'compatibility']);
  if (kernels !== undefined) oneOf('kernels', kernels, ['register', 'workgroup', 'subgroup']);
  if (threads !== undefined && integerOf('threads', threads, 1) > MOST_THREADS) {
    throw invalid(`${threads} threads are past the limit of ${MOST_THREADS}`);
  }
  if (memoryBudget !== undefined && !(typeof memoryBudget === 'number' && memoryBudget > 0)) {
    throw invalid(`memoryBudget must be a number of bytes above zero, not ${show(memoryBudget)}`);
  }
  return options;
}

export function initOptionsOf(given: InitOptions | null | undefined): InitOptions {
  const options = optionsOf(given, ['device', 'mixedDevices', 'worker', ...DEVICE_OPTIONS]);
  const { device, mixedDevices = 'copy', worker: _, ...ofDevice } = options;
  oneOf('mixedDevices', mixedDevices, ['copy', 'warn', 'refuse', 'copyInt32']);
  deviceOptionsOf(ofDevice);
  if (device === undefined) return options;
  const choice = typeof device === 'string' ? device.toLowerCase() : device;
  return { ...options, device: oneOf('device', choice, ['auto', ...DEVICE_NAMES]) };
}
