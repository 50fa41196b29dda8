// Starts the page, and moves it from phase to phase.

import * as gw from 'gradwire';
import { byId, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import licenceUrl from '../data/LICENSE.txt?url&no-inline';
import type { Dataset } from '../dataset.js';
import evaluationSource from '../evaluation.ts?raw';
import { loadSubset } from '../files/subset.js';
import modelSource from '../model.ts?raw';
import { forget } from '../saving.js';
import savingSource from '../saving.ts?raw';
import trainingSource from '../training.ts?raw';
import { clearConfusions } from './confusion-table.js';
import { resetButton, showPhase, showSaveNote, trainButton, type Phase } from './controls.js';
import { clearProgress, showMemory } from './dashboard.js';
import { showImages } from './gallery.js';
import { onOwnDataset } from './own-files.js';
import { offerImages } from './pad.js';
import { Run } from './run.js';

let phase: Phase = 'loading';
let data: Dataset | undefined;
let downloadError: unknown;
let run: Run | undefined;
let earlierWork = Promise.resolve();
let latestRequest = new AbortController();

function enter(next: Phase): void {
  phase = next;
  showPhase(next);
}

/**
 * The visitor's requests take turns, because an op after `shutdown` would start the default device. Each is told
 * when a later one waits, and the last one gives the phase to rest in.
 */
function inTurn(meanwhile: Phase, work: (superseded: AbortSignal) => Promise<Phase>): void {
  latestRequest.abort();
  const { signal } = (latestRequest = new AbortController());
  enter(meanwhile);
  earlierWork = earlierWork.then(async () => {
    const next = await work(signal).catch((error): Phase => {
      dropRun();
      showFailure('Training stopped', error);
      return 'failed';
    });
    if (!signal.aborted) enter(next);
  });
}

const restingPhase = (): Phase => (!run ? 'ready' : run.isDone ? 'done' : 'paused');

function dropRun(): void {
  run?.dispose();
  run = undefined;
}

function clearPage(): void {
  dropRun();
  clearFailure();
  clearProgress();
  clearConfusions();
  showSaveNote();
  if (data) showImages(data.test);
}

async function restoreRun(dataset: Dataset): Promise<void> {
  run = new Run(dataset);
  if (!(await run.restore())) dropRun();
}

/** Starts the chosen device, and shows the saved run of the data if there is one. */
async function open(): Promise<Phase> {
  clearPage();
  try {
    await startChosenDevice();
  } catch (error) {
    showFailure(describeUnavailable(), error);
    return 'unavailable';
  }
  if (data) await restoreRun(data);
  showMemory(await gw.stats());
  if (data) return restingPhase();
  if (!downloadError) return 'loading';
  showFailure('The images did not load. Reload the page, or choose the files below', downloadError);
  return 'unavailable';
}

const reopen = (): void => inTurn('loading', open);

function reset(dataset: Dataset): void {
  inTurn('resetting', async () => {
    const failure = await forget(dataset).catch((error: unknown) => error);
    const next = await open();
    if (failure) showFailure('The saved run could not be removed', failure);
    return next;
  });
}

function train(dataset: Dataset): void {
  clearFailure();
  inTurn('training', async (superseded) => {
    if (superseded.aborted) return restingPhase();
    // The device may have been lost meanwhile.
    await startChosenDevice();
    run ??= new Run(dataset);
    if (!run.isDone) await run.train(superseded);
    return restingPhase();
  });
}

function useData(dataset: Dataset, source: string): void {
  data = dataset;
  const [training, test] = [dataset.train, dataset.test].map(({ labels }) => formatCount(labels.length));
  setText('data-summary', `${source}: ${training} training and ${test} test images`);
  offerImages(dataset.test);
  reopen();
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
    downloadError = error;
    if (!data) reopen();
  }
}

trainButton.addEventListener('click', () => {
  if (phase === 'training') return inTurn('pausing', async () => restingPhase());
  if (phase === 'done') reset(data!);
  if (phase === 'failed') inTurn('training', open);
  train(data!);
});

resetButton.addEventListener('click', () => {
  reset(data!);
  // The button is disabled now, and would take the keyboard's place with it.
  trainButton.focus();
});

mountShell({
  example: 'classifier',
  sources: {
    'model.ts': modelSource,
    'training.ts': trainingSource,
    'evaluation.ts': evaluationSource,
    'saving.ts': savingSource,
  },
  onDeviceChoice: reopen,
});
byId<HTMLAnchorElement>('data-licence').href = licenceUrl;
onOwnDataset((dataset) => useData(dataset, 'Your files'));
reopen();
void loadEmbeddedData();
