// The list of classes, and training on them.

import { announce, byId, setText } from '../../shared/dom.js';
import { formatCount, formatPercent } from '../../shared/format.js';
import { clearFailure, showFailure } from '../../shared/shell.js';
import { teach } from '../training.js';
import type { Camera } from './camera.js';
import { ClassCard } from './class-card.js';
import { MAX_CLASSES, MIN_CLASSES } from './limits.js';
import type { Trial } from './trial.js';

export class Lesson {
  readonly #camera: Camera;
  readonly #trial: Trial;
  #cards: ClassCard[] = [];
  #cardsMade = 0;
  #training: AbortController | undefined;
  /** Counts changes to the pictures, to tell whether the network has seen them all. */
  #revision = 0;
  #trained: { revision: number; summary: string } | undefined;

  constructor(camera: Camera, trial: Trial) {
    this.#camera = camera;
    this.#trial = trial;
    while (this.#cards.length < MIN_CLASSES) this.#addClass();
    byId('add-class').onclick = () => this.#addClass().focus();
    byId('train').onclick = () => (this.#training ? this.#training.abort() : void this.#train());
  }

  refresh(): void {
    for (const card of this.#cards) card.refresh(this.#cards.length > MIN_CLASSES && !this.#training);
    byId<HTMLButtonElement>('add-class').disabled = this.#cards.length >= MAX_CLASSES;
    byId<HTMLButtonElement>('train').disabled = !this.#training && this.#emptyClass !== undefined;
    setText('train', this.#training ? 'Stop' : 'Train');
    announce('status', this.#status);
  }

  get #emptyClass(): ClassCard | undefined {
    return this.#cards.find(({ pictures }) => pictures.length === 0);
  }

  get #status(): string {
    if (this.#training) return 'Training…';
    if (this.#emptyClass) return `“${this.#emptyClass.name}” needs pictures.`;
    if (!this.#trained) return 'Ready to train.';
    return this.#trained.revision === this.#revision
      ? this.#trained.summary
      : 'The pictures have changed. Train again.';
  }

  #addClass(): ClassCard {
    const card = new ClassCard(`Class ${++this.#cardsMade}`, this.#camera, {
      onPictures: () => {
        this.#revision++;
        this.refresh();
      },
      onRename: () => {
        this.refresh();
        void this.#trial.update();
      },
      onRemove: () => this.#removeClass(card),
    });
    this.#cards.push(card);
    byId('classes').append(card.element);
    this.refresh();
    return card;
  }

  #removeClass(card: ClassCard): void {
    if (this.#trial.classifier?.classes.includes(card)) {
      this.#trial.use(undefined);
      this.#trained = undefined;
    }
    this.#cards = this.#cards.filter((other) => other !== card);
    card.element.remove();
    if (card.pictures.length > 0) card.clear();
    this.refresh();
    byId('add-class').focus();
  }

  async #train(): Promise<void> {
    const { signal } = (this.#training = new AbortController());
    const [classes, revision, began] = [[...this.#cards], this.#revision, performance.now()];
    const pictures = classes.map((card) => card.pictures);
    const bar = byId<HTMLProgressElement>('progress');
    bar.value = 0;
    clearFailure();
    this.refresh();
    try {
      const { network, accuracy } = await teach(pictures, {
        signal,
        onProgress: (done) => (bar.value = done),
      });
      const [count, seconds] = [formatCount(pictures.flat().length), (performance.now() - began) / 1000];
      const summary = `Trained on ${count} pictures in ${seconds.toFixed(1)} s, with ${formatPercent(accuracy, 0)} of them right.`;
      this.#trained = { revision, summary };
      this.#trial.use({ network, classes });
    } catch (error) {
      bar.value = 0;
      if (!signal.aborted) showFailure('Training failed', error);
    } finally {
      this.#training = undefined;
      this.refresh();
    }
  }
}
