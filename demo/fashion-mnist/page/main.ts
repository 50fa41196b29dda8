// Starts the page, and moves it from phase to phase.

import * as gw from 'gradwire';
import { files } from 'gradwire/io';
import { byId, onPress, setText } from '../../shared/dom.js';
import { fetchBlob } from '../../shared/fetch-blob.js';
import { formatCount, formatCountOf } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { inTurn } from '../../shared/turns.js';
import licenceUrl from '../data/LICENSE.txt?url&no-inline';
import type { Dataset } from '../dataset.js';
import evaluationSource from '../evaluation.ts?raw';
import { loadSubset } from '../files/subset.js';
import modelSource from '../model.ts?raw';
import { saveNameOf } from '../saving.js';
import savingSource from '../saving.ts?raw';
import trainingSource from '../training.ts?raw';
import { clearConfusions } from './confusion-table.js';
import { resetButton, showPhase, trainButton, type Phase } from './controls.js';
import { clearProgress, showMemory } from './dashboard.js';
import { showImages } from './gallery.js';
import { onOwnDataset } from './own-files.js';
import { offerImages, showSavedDrawing } from './pad.js';
import { Run } from './run.js';
import { saved } from './saved.js';

let phase: Phase = 'loading';
let data: Dataset | undefined;
let downloadError: unknown;
let run: Run | undefined;

function enter(next: Phase): void {
  phase = next;
  showPhase(next);
}

/** The last of the visitor's requests gives the phase to rest in. */
function request(meanwhile: Phase, work: (superseded: AbortSignal) => Promise<Phase>): void {
  enter(meanwhile);
  void inTurn(async (signal) => {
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

const reopen = (): void => request('loading', open);

function reset(dataset: Dataset): void {
  request('resetting', async () => {
    const name = saveNameOf(dataset);
    saved.claim(name);
    await saved.write(name, async (uri) => (await files.glob(uri)).length > 0 && files.remove(uri));
    return open();
  });
}

function train(dataset: Dataset): void {
  clearFailure();
  request('training', async (superseded) => {
    if (superseded.aborted) return restingPhase();
    if (saved.isStale(saveNameOf(dataset))) await open();
    run ??= new Run(dataset);
    if (!run.isDone) await run.train(superseded);
    return restingPhase();
  });
}

function useData(dataset: Dataset, isOwn: boolean): void {
  data = dataset;
  const counts = `${formatCount(data.train.labels.length)} training and ${formatCountOf(data.test.labels.length, 'test images')}`;
  setText('data-summary', `${isOwn ? 'Your files' : 'A subset of Fashion-MNIST'}: ${counts}`);
  byId('use-subset').hidden = !isOwn;
  offerImages(dataset.test);
  reopen();
}

async function loadData(): Promise<void> {
  const before = data;
  try {
    const own = await saved.value<Dataset>('data');
    const dataset = own ?? (await loadSubset(fetchBlob));
    // The visitor's files may have come first.
    if (data === before) useData(dataset, own !== undefined);
  } catch (error) {
    downloadError = error;
    if (data) showFailure('The images did not load', error);
    else reopen();
  }
}

onPress(trainButton, () => {
  if (phase === 'training') return request('pausing', async () => restingPhase());
  if (phase === 'done') reset(data!);
  if (phase === 'failed') request('training', open);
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
  reopen,
  isFitting: () => phase === 'training',
});
byId<HTMLAnchorElement>('data-licence').href = licenceUrl;
onOwnDataset((dataset) => {
  useData(dataset, true);
  void saved.replaceValue('data', dataset);
});
onPress(byId('use-subset'), () => {
  byId('file-notes').replaceChildren();
  byId('file-input').focus();
  void saved.replaceValue('data', undefined).then(loadData);
});
saved.onChange = (name) => {
  if (name === 'drawing') showSavedDrawing();
  else if (name === 'data') void loadData();
  else if (data && name === saveNameOf(data)) reopen();
};
reopen();
void loadData();
