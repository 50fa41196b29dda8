// Starts the page, and switches the camera.

import { byId, setText } from '../../shared/dom.js';
import { describeUnavailable, mountShell, showFailure, startChosenDevice } from '../../shared/shell.js';
import networkSource from '../network.ts?raw';
import picturesSource from '../pictures.ts?raw';
import trainingSource from '../training.ts?raw';
import { Camera } from './camera.js';
import { onDrop } from './drop-zones.js';
import { Lesson } from './lesson.js';
import { MAX_CLASSES, MAX_FILE_MEGABYTES, MAX_MEGAPIXELS, MAX_PICTURES } from './limits.js';
import { Trial } from './trial.js';

mountShell({
  example: 'teach',
  sources: { 'pictures.ts': picturesSource, 'network.ts': networkSource, 'training.ts': trainingSource },
});
setText(
  'limits',
  `Up to ${MAX_CLASSES} classes of ${MAX_PICTURES} pictures. A file may have ${MAX_FILE_MEGABYTES} MB and ${MAX_MEGAPIXELS} megapixels.`,
);

function start(): void {
  const cameraSwitch = byId<HTMLButtonElement>('camera-switch');
  const camera = new Camera(byId('video'), (problem) => {
    // Not `disabled`, which would take the focus away.
    cameraSwitch.ariaDisabled = null;
    cameraSwitch.textContent = camera.isOn ? 'Turn camera off' : 'Turn camera on';
    byId('camera').classList.toggle('on', camera.isOn);
    setText('camera-note', problem ? `${problem} Image files still work.` : '');
    lesson.refresh();
    if (camera.isOn) trial.useCamera();
    else void trial.update();
  });
  const trial = new Trial(camera);
  const lesson = new Lesson(camera, trial);

  cameraSwitch.onclick = () => {
    if (cameraSwitch.ariaDisabled) return;
    if (camera.isOn) return camera.turnOff();
    cameraSwitch.ariaDisabled = 'true';
    cameraSwitch.textContent = 'Starting…';
    void camera.turnOn();
  };
  // The browser would open a stray file in place of the page, and every picture would be lost.
  onDrop(document.documentElement, () =>
    showFailure('Nothing was added', 'Drop images on a class to teach it, or on “Try it”.'),
  );
  cameraSwitch.disabled = byId<HTMLInputElement>('trial-file').disabled = false;
}

startChosenDevice().then(start, (error) => {
  setText('status', 'Stopped');
  showFailure(describeUnavailable(), error);
});
