// One run of training, shown on the page as it goes.

import * as gw from 'gradwire';
import type { Dataset } from '../dataset.js';
import { predict } from '../evaluation.js';
import { createModel, SCHEDULE } from '../model.js';
import { train } from '../training.js';
import { showMemory, showProgress } from './dashboard.js';
import { galleryIndices, showPredictions } from './gallery.js';

/** A fast GPU reports far more often than anyone can read the answers. */
const GALLERY_INTERVAL_MS = 750;

export class Run {
  #isStopped = false;
  #pause: Promise<void> | undefined;
  #endPause = (): void => {};

  pause(): void {
    this.#pause = new Promise((resolve) => (this.#endPause = resolve));
  }

  resume(): void {
    this.#endPause();
  }

  stop(): void {
    this.#isStopped = true;
    this.resume();
  }

  /** Settles when the run has finished, failed or been stopped, and has freed its tensors. */
  async trainAndShow(data: Dataset): Promise<void> {
    const model = createModel();
    let [elapsedMs, workingSince, galleryDueMs] = [0, performance.now(), 0];
    try {
      for await (const progress of train(model, data, SCHEDULE)) {
        const isGalleryDue = progress.test !== undefined || elapsedMs >= galleryDueMs;
        if (isGalleryDue) galleryDueMs = elapsedMs + GALLERY_INTERVAL_MS;
        const predictions = isGalleryDue && (await predict(model, data.test, galleryIndices(data.test)));
        const stats = await gw.stats();
        elapsedMs += performance.now() - workingSince;

        // Waiting before showing makes a pause or a reset take hold at the click.
        await this.#pause;
        if (this.#isStopped) return;
        workingSince = performance.now();
        showProgress(progress, elapsedMs / 1000);
        showMemory(stats);
        if (predictions) showPredictions(data.test, predictions);
      }
    } finally {
      gw.dispose(model.layers);
    }
  }
}
