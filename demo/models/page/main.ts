// Opens the model and the picture that the visitor gives, and runs one on the other.

import { loadModel, type Model } from 'gradwire/io';
import { CLASSES } from '../../fashion-mnist/dataset.js';
import { byId, onPress, setAvailable, setText } from '../../shared/dom.js';
import { fetchBlob, fetchFolder } from '../../shared/fetch-blob.js';
import { folderOf, nameOfFolder, onFiles, type Folder } from '../../shared/file-drop.js';
import { openImage } from '../../shared/image-file.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { interrupt, inTurn, isLatest } from '../../shared/turns.js';
import { SCALINGS, type Scaling } from '../inputs.js';
import inputsSource from '../inputs.ts?raw';
import runningSource from '../running.ts?raw';
import saliencySource from '../saliency.ts?raw';
import pictureUrl from '../t-shirt.svg?url&no-inline';
import { describe, showRefusal } from './description.js';
import { saved } from './saved.js';
import { Trial } from './trial.js';

const EXAMPLE_URLS = import.meta.glob<string>('../clothes/**', {
  query: '?url&no-inline',
  import: 'default',
  eager: true,
});

const scalingMenu = byId<HTMLSelectElement>('scaling');
const randomBox = byId<HTMLInputElement>('random');

let open: { model: Model; folder: Folder; isExample: boolean } | undefined;

function request(work: (stopped: AbortSignal) => Promise<void>): void {
  setText('status', 'Working…');
  setText('problem', '');
  setAvailable(byId('stop'), true);
  void inTurn(async (signal) => {
    const status = await work(signal).then(
      () => 'Done',
      (error: Error) => (signal.aborted || setText('problem', error.message), 'Failed'),
    );
    if (!isLatest(signal)) return;
    setText('status', signal.aborted ? 'Stopped' : status);
    setAvailable(byId('stop'), false);
  });
}

async function savedPicture(): Promise<ImageBitmap | undefined> {
  if (randomBox.checked) return undefined;
  const file = (await saved.value<File>('picture')) ?? new File([await fetchBlob(pictureUrl)], 't-shirt.svg');
  const picture = await openImage(file);
  if (typeof picture === 'string') throw new Error(picture);
  return picture;
}

async function runModel(signal: AbortSignal): Promise<void> {
  if (!open || signal.aborted) return;
  const { model, folder, isExample } = open;
  const setting = {
    picture: await savedPicture(),
    scaling: scalingMenu.value as Scaling,
    labels: isExample ? CLASSES : [],
  };
  const trial = new Trial(model, setting);
  await trial.show(signal, request);
  await trial.showTimes(folder, signal);
}

function use(model: Model, folder: Folder, isExample: boolean): void {
  open?.model.dispose();
  open = { model, folder, isExample };
  describe(model, folder);
  for (const id of ['times', 'values']) byId(id).replaceChildren();
  byId('pictures').hidden = byId('refusal').hidden = true;
  byId('example-note').hidden = !isExample;
  byId('use-example').hidden = isExample;
}

async function openSaved(signal: AbortSignal): Promise<void> {
  open?.model.dispose();
  open = undefined;
  clearFailure();
  scalingMenu.value = saved.text('scaling') ?? '0 to 1';
  randomBox.checked = saved.text('random') !== undefined;
  try {
    await startChosenDevice();
  } catch (error) {
    return showFailure(describeUnavailable(), error);
  }
  const own = await saved.value<Folder>('model');
  byId('use-example').hidden = !own;
  const folder = own ?? (await fetchFolder(EXAMPLE_URLS));
  use(await loadModel(folder), folder, !own);
  await runModel(signal);
}

const reopen = (): void => request(openSaved);

/** A model that does not open leaves the last one in place. */
async function takeModel(folder: Folder, signal: AbortSignal): Promise<void> {
  const model = await loadModel(folder, { signal }).catch((error: Error) => {
    if (!signal.aborted) showRefusal(nameOfFolder(folder), error);
  });
  if (!model) return;
  saved.setText('inputs', undefined);
  use(model, folder, false);
  await saved.replaceValue('model', folder);
  await runModel(signal);
}

async function takePicture(file: File, signal: AbortSignal): Promise<void> {
  const picture = await openImage(file);
  if (typeof picture === 'string') throw new Error(picture);
  picture.close();
  randomBox.checked = false;
  saved.setText('random', undefined);
  await saved.replaceValue('picture', file);
  await runModel(signal);
}

onFiles(['model-file', 'model-folder', 'picture-file'].map(byId<HTMLInputElement>), (files) => {
  const arePictures = files.every(({ type }) => type.startsWith('image/'));
  if (files.length > 0)
    request((signal) => (arePictures ? takePicture(files[0], signal) : takeModel(folderOf(files), signal)));
});
onPress(byId('run'), () => request(runModel));
onPress(byId('stop'), interrupt);
onPress(byId('use-example'), () => {
  byId('model-file').focus();
  for (const name of ['inputs', 'scaling']) saved.setText(name, undefined);
  return saved.replaceValue('model', undefined).then(reopen);
});
scalingMenu.append(...Object.keys(SCALINGS).map((name) => new Option(name)));
for (const control of [scalingMenu, randomBox])
  control.addEventListener('change', () => {
    saved.setText('scaling', scalingMenu.value);
    saved.setText('random', randomBox.checked ? 'yes' : undefined);
    request(runModel);
  });
saved.onChange = (name) => (name === 'inputs' && open ? describe(open.model, open.folder) : reopen());

mountShell({
  example: 'models',
  sources: { 'saliency.ts': saliencySource, 'running.ts': runningSource, 'inputs.ts': inputsSource },
  reopen,
});
reopen();
