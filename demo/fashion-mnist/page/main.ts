// Starts the page, and moves it from phase to phase.

import * as gw from 'gradwire';
import { byId, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import licenceUrl from '../data/LICENSE.txt?url&no-inline';
import type { Dataset } from '../dataset.js';
import { loadSubset } from '../files/subset.js';
import { resetButton, showFailure, showPhase, trainButton, type Phase } from './controls.js';
import { clearProgress, showMemory } from './dashboard.js';
import { showImages } from './gallery.js';
import { onOwnDataset } from './own-files.js';
import { Run } from './run.js';

let phase: Phase = 'unavailable';
let hasEngine = false;
let data: Dataset | undefined;
let run: Run | undefined;

function enter(next: Phase): void {
  phase = next;
  showPhase(next);
}

function reset(): void {
  run?.stop();
  run = undefined;
  clearProgress();
  if (data) showImages(data.test);
  if (data && hasEngine) enter('ready');
}

async function startRun(dataset: Dataset): Promise<void> {
  if (phase !== 'ready') reset();
  const started = (run = new Run(dataset));
  enter('training');
  try {
    await started.ended;
    if (run === started) enter('done');
    showMemory(await gw.stats());
  } catch (error) {
    if (run !== started) return;
    enter('failed');
    showFailure('Training stopped', error);
  }
}

function useData(dataset: Dataset, source: string): void {
  data = dataset;
  const [training, test] = [dataset.train, dataset.test].map(({ labels }) => formatCount(labels.length));
  setText('data-summary', `${source}: ${training} training and ${test} test images`);
  reset();
}

async function startEngine(): Promise<void> {
  try {
    const { adapter, software } = await gw.init({ device: 'webgpu' });
    setText('device', `WebGPU: ${adapter}${software ? ' (software, no GPU)' : ''}`);
    showMemory(await gw.stats());
    hasEngine = true;
    if (data) enter('ready');
  } catch (error) {
    setText('device', 'No WebGPU device');
    enter('unavailable');
    showFailure('The engine could not start', error);
  }
}

async function download(url: URL): Promise<Blob> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.pathname} gave HTTP status ${response.status}.`);
  return response.blob();
}

async function loadEmbeddedData(): Promise<void> {
  try {
    const subset = await loadSubset(download);
    // The user's own files may have come first.
    if (!data) useData(subset, 'A subset of Fashion-MNIST');
  } catch (error) {
    if (data) return;
    enter('unavailable');
    showFailure('The images did not load. Reload the page, or choose the files below', error);
  }
}

trainButton.addEventListener('click', () => {
  if (phase === 'training') {
    run!.pause();
    enter('paused');
  } else if (phase === 'paused') {
    run!.resume();
    enter('training');
  } else {
    void startRun(data!);
  }
});

resetButton.addEventListener('click', () => {
  reset();
  // The button is disabled now, and would take the keyboard's place with it.
  trainButton.focus();
});

byId<HTMLAnchorElement>('data-licence').href = licenceUrl;
onOwnDataset((dataset) => useData(dataset, 'Your files'));
void startEngine();
void loadEmbeddedData();
