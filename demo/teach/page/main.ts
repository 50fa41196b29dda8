// Starts the page, and switches the camera.

import { byId, onPress, setAvailable, setText } from '../../shared/dom.js';
import { MAX_FILE_MEGABYTES, MAX_MEGAPIXELS } from '../../shared/image-file.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { inTurn } from '../../shared/turns.js';
import networkSource from '../network.ts?raw';
import picturesSource from '../pictures.ts?raw';
import trainingSource from '../training.ts?raw';
import { Camera } from './camera.js';
import { onDrop } from './drop-zones.js';
import { Lesson } from './lesson.js';
import { MAX_CLASSES, MAX_PICTURES } from './limits.js';
import { saved } from './saved.js';
import { Trial } from './trial.js';

const cameraSwitch = byId<HTMLButtonElement>('camera-switch');
const camera = new Camera(byId('video'), (problem) => {
  setAvailable(cameraSwitch, true);
  cameraSwitch.textContent = camera.isOn ? 'Turn camera off' : 'Turn camera on';
  byId('camera').classList.toggle('on', camera.isOn);
  setText('camera-note', problem ? `${problem} Image files still work.` : '');
  lesson.refresh();
  if (camera.isOn) trial.useCamera();
  else void trial.update();
});
const trial = new Trial(camera);
const lesson = new Lesson(camera, trial);

/** Until a device runs, an op would start the default one, so the page takes no input. */
async function open(): Promise<void> {
  const main = document.querySelector('main')!;
  main.inert = true;
  trial.use(undefined);
  clearFailure();
  await lesson.classes.restore();
  try {
    await startChosenDevice();
  } catch (error) {
    return showFailure(describeUnavailable(), error);
  }
  await restoreNetwork();
  main.inert = false;
}

const restoreNetwork = (): Promise<void> =>
  lesson
    .restoreNetwork()
    .catch((error) => showFailure('The saved network cannot be used. Train again', error));

const reopen = (): void => void inTurn(open);

onPress(cameraSwitch, () => {
  if (camera.isOn) return camera.turnOff();
  setAvailable(cameraSwitch, false);
  cameraSwitch.textContent = 'Starting…';
  return camera.turnOn();
});
// The browser would open a stray file in place of the page.
onDrop(document.documentElement, () =>
  showFailure('Nothing was added', 'Drop images on a class to teach it, or on “Try it”.'),
);
saved.onChange = (name) => {
  if (name !== 'network') void lesson.classes.restore();
  else if (!lesson.isTraining) void inTurn(restoreNetwork);
};

mountShell({
  example: 'teach',
  sources: { 'pictures.ts': picturesSource, 'network.ts': networkSource, 'training.ts': trainingSource },
  reopen,
  isFitting: () => lesson.isTraining,
});
setText(
  'limits',
  `Up to ${MAX_CLASSES} classes of ${MAX_PICTURES} pictures. A file may have ${MAX_FILE_MEGABYTES} MB and ${MAX_MEGAPIXELS} megapixels.`,
);
reopen();
