// Runs the measurements one after another, and shows each as it ends.

import * as gw from 'gradwire';
import { describeDevice } from '../../shared/describe-device.js';
import { byId, createElement, download, setText } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { measureCeilings } from '../ceilings.js';
import ceilingsSource from '../ceilings.ts?raw';
import { kernelsOf, speedOf, type Speed } from '../kernels.js';
import kernelsSource from '../kernels.ts?raw';
import { STEPS } from '../steps.js';
import stepsSource from '../steps.ts?raw';

type Result = Partial<Speed> & { readonly work: string };

const [runButton, saveButton] = ['run', 'save'].map(byId<HTMLButtonElement>);
const figures = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

async function* measure(info: gw.EngineInfo): AsyncGenerator<Result> {
  const isRealGpu = info.device === 'webgpu' && !info.software;
  const ceilings = info.device === 'webgpu' ? await measureCeilings(isRealGpu) : undefined;
  if (ceilings) {
    yield { work: 'Ceiling: multiply-adds', rate: ceilings.flopsPerSecond / 1e9, unit: 'GFLOP/s' };
    yield { work: 'Ceiling: a copy', rate: ceilings.bytesPerSecond / 1e9, unit: 'GB/s' };
  }
  for (const kernel of kernelsOf(isRealGpu))
    yield { work: kernel.title, ...(await speedOf(kernel, ceilings)) };
  for (const [work, time] of Object.entries(STEPS)) yield { work, milliseconds: await time() };
}

function rowOf({ work, milliseconds, rate, unit, share }: Result): HTMLElement {
  const cells = [
    milliseconds && `${figures.format(milliseconds)} ms`,
    rate && `${figures.format(rate)} ${unit}`,
    share && formatPercent(share, 0),
  ].map((text) => createElement('td', {}, text || ''));
  return createElement('tr', {}, createElement('th', { scope: 'row' }, work), ...cells);
}

async function run(): Promise<void> {
  const [info, results] = [await gw.init(), [] as Result[]];
  byId('rows').replaceChildren();
  for await (const result of measure(info)) {
    results.push(result);
    byId('rows').append(rowOf(result));
    byId('results').hidden = false;
  }
  const report = { device: describeDevice(info), browser: navigator.userAgent, results };
  saveButton.onclick = () => download('gradwire-benchmark.json', JSON.stringify(report, null, 2));
  saveButton.disabled = false;
}

runButton.addEventListener('click', async () => {
  // Not `disabled`, which would take the focus away.
  if (runButton.ariaDisabled) return;
  [runButton.ariaDisabled, saveButton.disabled] = ['true', true];
  clearFailure();
  setText('status', 'Measuring…');
  try {
    await run();
    setText('status', 'Done');
  } catch (error) {
    showFailure('The benchmark stopped', error);
    setText('status', 'Stopped');
  }
  runButton.ariaDisabled = null;
});

mountShell({
  example: 'benchmark',
  sources: { 'kernels.ts': kernelsSource, 'steps.ts': stepsSource, 'ceilings.ts': ceilingsSource },
});
try {
  await startChosenDevice();
  runButton.disabled = false;
  setText('status', 'Ready');
} catch (error) {
  showFailure(describeUnavailable(), error);
  setText('status', 'Unavailable');
}
