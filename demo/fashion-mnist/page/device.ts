// The visitor's choice of device, which the address keeps, and the words on the one that runs.

import * as gw from 'gradwire';
import { describeDevice, describeReason } from '../../shared/describe-device.js';
import { byId, setText } from '../../shared/dom.js';

type Choice = gw.DeviceName | 'auto';

const select = byId<HTMLSelectElement>('device-choice');

/** The address may hold anything. `init` refuses a name that it does not know, and lists those that it does. */
let chosen = (new URLSearchParams(location.search).get('device')?.toLowerCase() || 'auto') as Choice;
let started: Choice | undefined;

function show(device: string, reason = ''): void {
  setText('device', device);
  setText('device-reason', reason);
}

function showRunning(info: gw.EngineInfo): void {
  const lacksThreads = info.device === 'cpu' && !crossOriginIsolated;
  const note = lacksThreads
    ? ' More threads need a server that sends the cross-origin isolation headers.'
    : '';
  show(`Running on ${describeDevice(info)}.`, describeReason(info) + note);
}

/** Has the engine run on the chosen device. If it runs on another, that one ends, with all its tensors. */
export async function startChosenDevice(): Promise<void> {
  const device = chosen;
  try {
    if (device !== started) {
      show('Looking for the device…');
      await gw.shutdown();
    }
    started = device;
    showRunning(await gw.init({ device }));
  } catch (error) {
    show('No device is running.');
    throw error;
  }
}

export function describeUnavailable(): string {
  if (chosen === 'auto') return 'This browser has no device that can train the network';
  const name = { webgpu: 'WebGPU', cpu: 'The CPU device' }[chosen] ?? `The device “${chosen}”`;
  return `${name} is not available here. Choose another device`;
}

export function onDeviceChoice(listener: () => void): void {
  select.value = chosen;
  select.addEventListener('change', () => {
    chosen = select.value as Choice;
    const url = new URL(location.href);
    if (chosen === 'auto') url.searchParams.delete('device');
    else url.searchParams.set('device', chosen);
    history.replaceState(null, '', url);
    listener();
  });
}
