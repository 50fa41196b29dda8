// A network and its training, shown on the page and saved as it goes.

import * as gw from 'gradwire';
import { showFailure } from '../../shared/shell.js';
import type { Dataset } from '../dataset.js';
import { classify, countConfusions, predict } from '../evaluation.js';
import { RECIPE } from '../model.js';
import { restore, save, saveNameOf, type Report } from '../saving.js';
import { Trainer, type Progress } from '../training.js';
import { clearConfusions, showConfusions } from './confusion-table.js';
import { showMemory, showProgress } from './dashboard.js';
import { galleryImages, showPredictions } from './gallery.js';
import { setClassifier } from './probabilities.js';
import { saved } from './saved.js';

/** A fast GPU reports far more often than anyone can read the answers, or than is worth a save. */
const SAVE_INTERVAL_SECONDS = 0.75;

export class Run {
  readonly #trainer: Trainer;
  readonly #name: string;
  #reports: Report[] = [];

  constructor(data: Dataset) {
    this.#trainer = new Trainer(RECIPE, data);
    this.#name = saveNameOf(data);
  }

  get isDone(): boolean {
    return this.#trainer.step >= this.#trainer.steps;
  }

  /** Takes up the saved run and shows it. Gives false if there is none, or says why it is of no use. */
  async restore(): Promise<boolean> {
    const reports = await saved
      .read(this.#name, (uri) => restore(uri, this.#trainer))
      .catch((error) => showFailure('The saved run cannot be used, so training will start afresh', error));
    if (!reports) return false;
    this.#reports = reports;
    for (const report of reports) showProgress(report, this.#examplesPerEpoch);
    await this.#showAnswers();
    await this.#showConfusions();
    return true;
  }

  /** Trains to the end, or until the first report after `pause` is aborted. Either way, the run is then saved. */
  async train(pause: AbortSignal): Promise<void> {
    const stop = new AbortController();
    const startedAt = performance.now() / 1000 - (this.#reports.at(-1)?.seconds ?? 0);
    let saveDueAt = 0;
    saved.claim(this.#name);
    clearConfusions();

    const onProgress = async (progress: Progress): Promise<void> => {
      const report = { ...progress, seconds: performance.now() / 1000 - startedAt };
      this.#reports.push(report);
      showProgress(report, this.#examplesPerEpoch);
      if (pause.aborted) return stop.abort();
      if (report.seconds < saveDueAt) return;
      await this.#showAnswers();
      await this.#save();
      saveDueAt = performance.now() / 1000 - startedAt + SAVE_INTERVAL_SECONDS;
    };

    await this.#trainer.train(onProgress, stop.signal).catch((error) => {
      if (!stop.signal.aborted) throw error;
    });
    await this.#save();
    await this.#showAnswers();
    await this.#showConfusions();
  }

  dispose(): void {
    setClassifier(undefined);
    this.#trainer.dispose();
  }

  get #examplesPerEpoch(): number {
    return this.#trainer.data.train.labels.length;
  }

  #save(): Promise<void> {
    return saved.write(this.#name, (uri) => save(uri, this.#trainer, this.#reports));
  }

  async #showAnswers(): Promise<void> {
    const { model, data } = this.#trainer;
    setClassifier((canvas) => classify(model, canvas));
    showPredictions(data.test, await predict(model, galleryImages(data.test)));
    showMemory(await gw.stats());
  }

  async #showConfusions(): Promise<void> {
    const { model, data, step, stepsPerEpoch } = this.#trainer;
    showConfusions(await countConfusions(model, data.test), step / stepsPerEpoch);
  }
}
