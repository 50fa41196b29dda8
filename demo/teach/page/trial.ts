// Tries the trained network on the camera or on an image, and shows what it sees and says.

import * as gw from 'gradwire';
import { byId, createElement, setText } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import { showFailure } from '../../shared/shell.js';
import type { Network } from '../network.js';
import type { Camera } from './camera.js';
import { onDropOrPick } from './drop-zones.js';
import { openImage } from './image-file.js';

export interface Classifier {
  readonly network: Network;
  /** In the order of the network's outputs. A name may change after training. */
  readonly classes: readonly { readonly name: string }[];
}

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
  #image: { picture: gw.Tensor; name: string } | undefined;
  #latestFile: File | undefined;
  #updates = 0;

  constructor(camera: Camera) {
    this.#camera = camera;
    camera.watch(async () => {
      if (this.#classifier && !this.#image) await this.update();
    });
    onDropOrPick(byId('trial'), (files) => void this.#open(files));
    byId('use-camera').onclick = () => this.useCamera();
  }

  get classifier(): Classifier | undefined {
    return this.#classifier;
  }

  /** Takes the network over, and frees the one before. */
  use(classifier: Classifier | undefined): void {
    this.#classifier?.network.dispose();
    this.#classifier = classifier;
    void this.update();
  }

  useCamera(): void {
    this.#image?.picture.dispose();
    this.#image = undefined;
    void this.update();
  }

  update(): Promise<void> {
    return this.#predict().catch((error) => showFailure('The prediction failed', error));
  }

  async #open([file, ...others]: File[]): Promise<void> {
    if (!file) return;
    this.#latestFile = file;
    const picture = await openImage(file);
    const isRefused = typeof picture === 'string';
    if (file !== this.#latestFile) return isRefused ? undefined : picture.dispose();
    const remark = others.length > 0 ? `One image is tried at a time. This is “${file.name}”.` : '';
    setText('trial-note', isRefused ? picture : remark);
    if (isRefused) return;
    this.#image?.picture.dispose();
    this.#image = { picture, name: file.name };
    await this.update();
  }

  async #predict(): Promise<void> {
    const update = ++this.#updates;
    const [classifier, image] = [this.#classifier, this.#image];
    const view = byId<HTMLCanvasElement>('seen');
    const picture = image?.picture.clone() ?? (classifier && this.#camera.capture());
    const work =
      picture && Promise.all([classifier?.network.predict(picture), gw.browser.draw(picture, view)]);
    picture?.dispose();
    const [probabilities = []] = (await work) ?? [];
    if (update !== this.#updates) return;

    const scores = Array.from(probabilities, (probability, i) => ({
      name: classifier!.classes[i].name,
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
