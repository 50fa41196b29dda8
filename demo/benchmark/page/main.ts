// Runs the measurements one after another, and shows each as it ends.

import * as gw from 'gradwire';
import { describeDevice } from '../../shared/describe-device.js';
import { byId, download, onPress, setText } from '../../shared/dom.js';
import { Saved } from '../../shared/saved.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { measureCeilings } from '../ceilings.js';
import ceilingsSource from '../ceilings.ts?raw';
import { fits, LARGE, SMALL, speedOf } from '../kernels.js';
import kernelsSource from '../kernels.ts?raw';
import { STEPS } from '../steps.js';
import stepsSource from '../steps.ts?raw';
import { markdownOf, showReport, type Report, type Result } from './report.js';

const [runButton, copyButton, saveButton] = ['run', 'copy', 'save'].map(byId<HTMLButtonElement>);
const largeBox = byId<HTMLInputElement>('large');
const saved = new Saved('benchmark');

let info: gw.EngineInfo;
let running: AbortController | undefined;

const isRealGpu = (): boolean => info.device === 'webgpu' && !info.software;

/** Each device keeps its last results. */
const savedReport = (): Report | undefined => saved.json<Report>(info.device);

async function* measure(signal: AbortSignal): AsyncGenerator<Result> {
  const ceilings = info.device === 'webgpu' ? await measureCeilings(isRealGpu(), signal) : undefined;
  if (ceilings) yield { work: 'The adapter’s ceilings', ...ceilings };
  for (const kernel of largeBox.checked ? [...SMALL, ...LARGE] : SMALL) {
    if (fits(kernel, info)) yield { work: kernel.title, ...(await speedOf(kernel, ceilings, signal)) };
    else yield { work: `${kernel.title}: too large for this device` };
  }
  for (const [work, time] of Object.entries(STEPS)) yield { work, milliseconds: await time(signal) };
}

function showSaved(): void {
  const report = savedReport();
  if (report) showReport(report);
  copyButton.disabled = saveButton.disabled = !report;
}

async function run(): Promise<void> {
  const { signal } = (running = new AbortController());
  const report: Report = { device: describeDevice(info), browser: navigator.userAgent, results: [] };
  clearFailure();
  setText('run', 'Stop');
  setText('status', 'Measuring…');
  try {
    for await (const result of measure(signal)) {
      report.results.push(result);
      saved.setJson(info.device, report);
      showSaved();
    }
    setText('status', 'Done');
  } catch (error) {
    if (!signal.aborted) showFailure('The benchmark stopped', error);
    setText('status', 'Stopped');
  }
  running = undefined;
  setText('run', 'Run');
}

async function copy(): Promise<void> {
  try {
    await navigator.clipboard.writeText(markdownOf(savedReport()!));
    setText('copied', 'Copied, as Markdown that you can paste into an issue.');
  } catch (error) {
    showFailure('The browser did not allow the copy. Save the results instead', error);
  }
}

onPress(runButton, () => {
  setText('copied', '');
  if (!running) return void run();
  setText('status', 'Stopping…');
  running.abort();
});
onPress(copyButton, copy);
onPress(saveButton, () => download('gradwire-benchmark.json', JSON.stringify(savedReport(), null, 2)));

mountShell({
  example: 'benchmark',
  sources: { 'kernels.ts': kernelsSource, 'steps.ts': stepsSource, 'ceilings.ts': ceilingsSource },
});
try {
  await startChosenDevice();
  info = await gw.init();
  largeBox.checked = isRealGpu();
  showSaved();
  saved.onChange = () => running || showSaved();
  runButton.disabled = false;
  setText('status', 'Ready');
} catch (error) {
  showFailure(describeUnavailable(), error);
  setText('status', 'Unavailable');
}
