// Training on the classes, and the network that it gives.

import * as gw from 'gradwire';
import { loadWeights, serializeWeights } from 'gradwire/io';
import { announce, byId, onPress, setText } from '../../shared/dom.js';
import { formatCountOf, formatPercent } from '../../shared/format.js';
import { clearFailure, showFailure } from '../../shared/shell.js';
import { interrupt, inTurn } from '../../shared/turns.js';
import { Network } from '../network.js';
import { teach } from '../training.js';
import type { Camera } from './camera.js';
import type { ClassCard } from './class-card.js';
import { Classes } from './classes.js';
import { saved } from './saved.js';
import type { Trial } from './trial.js';

/** A network, with what it was trained on. */
interface Trained {
  readonly weights: Uint8Array;
  readonly names: readonly string[];
  readonly fingerprint: string;
  readonly summary: string;
}

export class Lesson {
  readonly classes: Classes;
  isTraining = false;
  readonly #trial: Trial;
  #trained: Trained | undefined;

  constructor(camera: Camera, trial: Trial) {
    this.classes = new Classes(camera, () => this.refresh());
    this.#trial = trial;
    onPress(byId('train'), () => (this.isTraining ? interrupt() : inTurn((signal) => this.#train(signal))));
  }

  /** Puts the saved network on the device. */
  async restoreNetwork(): Promise<void> {
    this.#trial.use(undefined);
    this.#trained = await saved.value<Trained>('network');
    if (this.#trained) {
      const { names, weights } = this.#trained;
      const [values, network] = [await loadWeights(weights), new Network(names.length)];
      network.assign(values);
      gw.dispose(values);
      this.#trial.use({ network, names });
    }
    this.refresh();
  }

  refresh(): void {
    this.classes.refresh();
    byId<HTMLButtonElement>('train').disabled = !this.isTraining && this.#emptyClass !== undefined;
    setText('train', this.isTraining ? 'Stop' : 'Train');
    announce('status', this.#status);
    byId('out-of-date').hidden = !this.#isOutOfDate;
  }

  get #emptyClass(): ClassCard | undefined {
    return this.classes.cards.find(({ pictures }) => pictures.length === 0);
  }

  get #isOutOfDate(): boolean {
    return this.#trained !== undefined && this.#trained.fingerprint !== this.classes.fingerprint;
  }

  get #status(): string {
    if (this.isTraining) return 'Training…';
    if (this.#emptyClass) return `“${this.#emptyClass.name}” needs pictures.`;
    if (this.#isOutOfDate) return 'The classes have changed. Train again.';
    return this.#trained?.summary ?? 'Ready to train.';
  }

  async #train(signal: AbortSignal): Promise<void> {
    const [{ cards, fingerprint }, began] = [this.classes, performance.now()];
    const names = cards.map(({ name }) => name);
    const pictures = cards.map((card) => card.pictures.map(({ pixels }) => pixels));
    const bar = byId<HTMLProgressElement>('progress');
    [bar.value, this.isTraining] = [0, true];
    clearFailure();
    this.refresh();
    try {
      const { network, accuracy } = await teach(pictures, {
        signal,
        onProgress: (done) => (bar.value = done),
      });
      this.#trial.use({ network, names });
      const [count, seconds] = [pictures.flat().length, (performance.now() - began) / 1000];
      const summary = `Trained on ${formatCountOf(count, 'pictures')} in ${seconds.toFixed(1)} s, with ${formatPercent(accuracy, 0)} of them right.`;
      this.#trained = { weights: await serializeWeights(network.parameters()), names, fingerprint, summary };
      await saved.replaceValue('network', this.#trained);
    } catch (error) {
      bar.value = 0;
      if (!signal.aborted) showFailure('Training failed', error);
    } finally {
      this.isTraining = false;
      this.refresh();
    }
  }
}
