// The progress bar, the figures and the plots.

import * as gw from 'gradwire';
import { byId, setText } from '../../shared/dom.js';
import { formatCount, formatDuration, formatMegabytes, formatPercent } from '../../shared/format.js';
import { LearningCurve } from '../../shared/learning-curve.js';
import { SCHEDULE } from '../model.js';
import type { Progress } from '../training.js';

/** The speed and the loss are means over this many reports, so that they hold still enough to read. */
const REPORTS_AVERAGED = 8;

const lossCurve = new LearningCurve(byId('loss-plot'), {
  epochs: SCHEDULE.epochs,
  top: 2.5,
  formatTick: (loss) => loss.toFixed(1),
});
const accuracyCurve = new LearningCurve(byId('accuracy-plot'), {
  epochs: SCHEDULE.epochs,
  top: 1,
  formatTick: (accuracy) => formatPercent(accuracy, 0),
});
const bar = byId<HTMLProgressElement>('progress');

let recent: Progress[] = [];

const recentTotal = (measure: (report: Progress) => number): number =>
  recent.reduce((total, report) => total + measure(report), 0);

export function showProgress(progress: Progress, elapsedSeconds: number): void {
  const { epochs, train, test } = progress;
  recent = [...recent, progress].slice(-REPORTS_AVERAGED);
  const examples = recentTotal((report) => report.examples);

  bar.value = epochs / SCHEDULE.epochs;
  setText('position', `Epoch ${Math.ceil(epochs)} of ${SCHEDULE.epochs}`);
  setText(
    'training-loss',
    (recentTotal((report) => report.train.loss * report.examples) / examples).toFixed(3),
  );
  setText('speed', formatCount(examples / recentTotal((report) => report.seconds)));
  setText('time', formatDuration(elapsedSeconds));
  if (test) setText('test-accuracy', formatPercent(test.accuracy));
  lossCurve.add(epochs, train.loss, test?.loss);
  accuracyCurve.add(epochs, train.accuracy, test?.accuracy);
}

export function showMemory({ deviceBytes }: gw.Stats): void {
  setText('device-memory', formatMegabytes(deviceBytes));
  setText('tensors', formatCount(gw.memory().numTensors));
}

export function clearProgress(): void {
  recent = [];
  bar.value = 0;
  setText('position', '');
  for (const id of ['test-accuracy', 'training-loss', 'speed', 'time']) setText(id, '–');
  lossCurve.clear();
  accuracyCurve.clear();
}
