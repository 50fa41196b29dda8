// The public side of the device registry.

import { checkFunction, checkSynchronous } from '../protocol/arguments.js';
import type {
  AddedDeviceName,
  DeviceInfo,
  DeviceListing,
  DeviceName,
  DeviceOptions,
} from '../protocol/devices.js';
import { connect, running } from './engine.js';
import { deviceNameOf, deviceOptionsOf, placeNameOf } from './engine-options.js';
import { checking, checkingAsync } from './naming-errors.js';
import { onDevice } from './placement.js';

/** Each kind of device: whether it can run here, and if it is live, how it is set up. It starts the engine. */
export function listDevices(): Promise<DeviceListing[]> {
  return checkingAsync('listDevices', () => connect().list());
}

/**
 * Makes a device live with options of its own. Placing a tensor on a device does the same with the options of `init`.
 * One that is live already gives `ALREADY_EXISTS`.
 */
export function createDevice<Name extends DeviceName>(
  device: Name,
  options?: DeviceOptions | null,
): Promise<Extract<DeviceInfo, { device: Name }>> {
  return checkingAsync('createDevice', async () => {
    const [name, checked] = [deviceNameOf(device), deviceOptionsOf(options)];
    return { ...(await connect().create(name, checked)) } as Extract<DeviceInfo, { device: Name }>;
  });
}

/**
 * Ends a device after the work that is queued for it, and gives its memory back. Its tensors can no longer be used, and
 * those on other devices are untouched. It is made anew when it is next needed.
 */
export function resetDevice(device: DeviceName): Promise<void> {
  return checkingAsync('resetDevice', async () => {
    const name = deviceNameOf(device);
    await running()?.reset(name);
  });
}

/** Runs `fn`, which must not be async. Its ops, and the tensors and variables that it makes, are placed on the device. */
export function withDevice<T>(device: DeviceName | AddedDeviceName, fn: () => T): T {
  const target = checking('withDevice', () => {
    checkFunction(fn);
    return connect().deviceNamed(placeNameOf(device));
  });
  return checkSynchronous('withDevice', onDevice(target, fn));
}
