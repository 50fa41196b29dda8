// The visitor's choice of device, which the address keeps, and the words on the one that runs.

import * as gw from 'gradwire';
import { describeDevice, describeReason } from './describe-device.js';
import { createElement } from './dom.js';

type Choice = gw.DeviceName | 'auto';

const CHOICES: Record<Choice, string> = { auto: 'Automatic', webgpu: 'WebGPU', cpu: 'CPU' };

const deviceText = createElement('strong', { id: 'device' }, 'Looking for the device…');
const reasonText = createElement('span', { id: 'device-reason' });

export const deviceLine = createElement(
  'p',
  { className: 'device', ariaLive: 'polite' },
  deviceText,
  ' ',
  reasonText,
);

const named = new URLSearchParams(location.search).get('device')?.toLowerCase() ?? '';
let chosen = (Object.hasOwn(CHOICES, named) ? named : 'auto') as Choice;
let started: Choice | undefined;

/** What a link adds to carry the choice to another page. */
export const deviceQuery = (): string => (chosen === 'auto' ? '' : `?device=${chosen}`);

function show(device: string, reason = ''): void {
  deviceText.textContent = device;
  reasonText.textContent = reason;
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

/** A title for the failure of `startChosenDevice`. */
export function describeUnavailable(): string {
  if (chosen === 'auto') return 'This browser has no device that can run this example';
  const name = { webgpu: 'WebGPU', cpu: 'The CPU device' }[chosen];
  return `${name} is not available here. Choose another device`;
}

export function createDeviceMenu(onChoice: () => void): HTMLElement {
  const options = Object.entries(CHOICES).map(([value, text]) => new Option(text, value));
  const select = createElement('select', { id: 'device-choice', autocomplete: 'off' }, ...options);
  select.value = chosen;
  select.addEventListener('change', () => {
    if (select.value === chosen) return;
    chosen = select.value as Choice;
    history.replaceState(null, '', location.pathname + deviceQuery());
    onChoice();
  });
  return createElement('label', { className: 'choice' }, 'Device', select);
}
