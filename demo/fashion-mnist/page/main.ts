// Starts the page, and moves it from phase to phase.

import * as gw from 'gradwire';
import { byId, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import { describeUnavailable, mountShell, startChosenDevice } from '../../shared/shell.js';
import modelSource from '../model.ts?raw';
import licenceUrl from '../data/LICENSE.txt?url&no-inline';
import type { Dataset } from '../dataset.js';
import { loadSubset } from '../files/subset.js';
import { resetButton, showFailure, showPhase, trainButton, type Failure, type Phase } from './controls.js';
import { clearProgress, showMemory } from './dashboard.js';
import { showImages } from './gallery.js';
import { onOwnDataset } from './own-files.js';
import { Run } from './run.js';

let phase: Phase = 'loading';
let device: { isReady?: boolean; failure?: Failure } = {};
let data: Dataset | undefined;
let dataFailure: Failure | undefined;
let run: Run | undefined;
let earlierWork = Promise.resolve();

/** Runs and changes of device take turns, because an op after `shutdown` would start the default device. */
function inTurn(work: () => Promise<void>): void {
  earlierWork = earlierWork.then(work);
}

function enter(next: Phase, failure?: Failure): void {
  phase = next;
  showPhase(next);
  if (failure) showFailure(failure);
}

function reset(): void {
  run?.stop();
  run = undefined;
  clearProgress();
  if (data) showImages(data.test);
  const failure = device.failure ?? (data ? undefined : dataFailure);
  if (failure) enter('unavailable', failure);
  else enter(data && device.isReady ? 'ready' : 'loading');
}

function startRun(dataset: Dataset): void {
  if (phase !== 'ready') reset();
  const started = (run = new Run());
  enter('training');
  inTurn(async () => {
    if (run !== started) return;
    try {
      // The last run may have lost the device.
      await startChosenDevice();
      await started.trainAndShow(dataset);
      if (run === started) enter('done');
      showMemory(await gw.stats());
    } catch (error) {
      if (run === started) enter('failed', { title: 'Training stopped', error });
    }
  });
}

function useData(dataset: Dataset, source: string): void {
  data = dataset;
  const [training, test] = [dataset.train, dataset.test].map(({ labels }) => formatCount(labels.length));
  setText('data-summary', `${source}: ${training} training and ${test} test images`);
  reset();
}

function useChosenDevice(): void {
  const attempt: typeof device = (device = {});
  reset();
  inTurn(async () => {
    if (device !== attempt) return;
    try {
      await startChosenDevice();
      showMemory(await gw.stats());
      attempt.isReady = true;
    } catch (error) {
      attempt.failure = { title: describeUnavailable(), error };
    }
    reset();
  });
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
    dataFailure = { title: 'The images did not load. Reload the page, or choose the files below', error };
    if (!data) reset();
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
    startRun(data!);
  }
});

resetButton.addEventListener('click', () => {
  reset();
  // The button is disabled now, and would take the keyboard's place with it.
  trainButton.focus();
});

byId<HTMLAnchorElement>('data-licence').href = licenceUrl;
onOwnDataset((dataset) => useData(dataset, 'Your files'));
mountShell({ example: 'classifier', sources: { 'model.ts': modelSource }, onDeviceChoice: useChosenDevice });
useChosenDevice();
void loadEmbeddedData();
