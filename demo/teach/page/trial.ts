// Tries the trained network on the camera or on an image, and shows what it sees and says.

import { byId, createElement, setText } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import { openImage } from '../../shared/image-file.js';
import { showFailure } from '../../shared/shell.js';
import type { Network } from '../network.js';
import { capture, type Pixels } from '../pictures.js';
import type { Camera } from './camera.js';
import { onDropOrPick } from './drop-zones.js';
import { cropFigure, paint } from './painting.js';

export interface Classifier {
  readonly network: Network;
  /** As they were when it was trained, in the order of its outputs. */
  readonly names: readonly string[];
}

const reportFailure = (error: unknown): void => showFailure('The prediction failed', error);

function scoreRow(name: string, probability: number): HTMLElement {
  return createElement(
    'li',
    {},
    createElement('span', {}, name),
    createElement('span', {}, formatPercent(probability, 0)),
    createElement('progress', { value: probability, ariaHidden: 'true' }),
  );
}

export class Trial {
  readonly #camera: Camera;
  #classifier: Classifier | undefined;
  /** While there is one, it is shown instead of the camera. */
  #image: { picture: Pixels; name: string } | undefined;
  #latestFile: File | undefined;
  #updates = 0;

  constructor(camera: Camera) {
    this.#camera = camera;
    camera.watch(async () => {
      if (this.#classifier && !this.#image) await this.update();
    });
    onDropOrPick(byId('trial'), (files) => void this.#open(files).catch(reportFailure));
    byId('use-camera').onclick = () => this.useCamera();
  }

  /** Takes the network over, and frees the one before. */
  use(classifier: Classifier | undefined): void {
    this.#classifier?.network.dispose();
    this.#classifier = classifier;
    void this.update();
  }

  useCamera(): void {
    byId('trial-crop').replaceChildren();
    this.#image = undefined;
    void this.update();
  }

  update(): Promise<void> {
    return this.#predict().catch(reportFailure);
  }

  async #open([file, ...others]: File[]): Promise<void> {
    if (!file) return;
    this.#latestFile = file;
    const image = await openImage(file);
    const picture = typeof image === 'string' ? undefined : await capture(image);
    if (file !== this.#latestFile) return;
    if (typeof image === 'string') return setText('trial-note', image);
    setText('trial-note', others.length > 0 ? `One image is tried at a time. This is “${file.name}”.` : '');
    byId('trial-crop').replaceChildren(...cropFigure(image, file.name));
    image.close();
    this.#image = { picture: picture!, name: file.name };
    await this.update();
  }

  async #predict(): Promise<void> {
    const update = ++this.#updates;
    const image = this.#image;
    const picture = image?.picture ?? (this.#classifier && (await this.#camera.capture()));
    const classifier = this.#classifier;
    const probabilities = (picture && (await classifier?.network.predict(picture))) ?? [];
    if (update !== this.#updates) return;

    const view = byId<HTMLCanvasElement>('seen');
    if (picture) paint(view, picture);
    const scores = Array.from(probabilities, (probability, i) => ({
      name: classifier!.names[i],
      probability,
    }));
    const [likeliest] = scores.toSorted((a, b) => b.probability - a.probability);
    const advice = classifier ? 'Turn on the camera, or drop an image here' : 'Train the network first';
    view.classList.toggle('blank', !picture);
    byId('use-camera').hidden = !image || !this.#camera.isOn;
    // A screen reader cannot keep up with a camera.
    byId('verdict').ariaLive = image ? 'polite' : 'off';
    setText('subject', image?.name ?? (picture ? 'The camera, live' : ''));
    setText('verdict', likeliest?.name ?? advice);
    byId('verdict').classList.toggle('advice', !likeliest);
    byId('scores').replaceChildren(...scores.map(({ name, probability }) => scoreRow(name, probability)));
  }
}
