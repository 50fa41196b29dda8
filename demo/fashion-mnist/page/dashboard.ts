// The progress bar, the figures and the plots.

import * as gw from 'gradwire';
import { byId, setText } from '../../shared/dom.js';
import { formatCount, formatDuration, formatMegabytes, formatPercent } from '../../shared/format.js';
import { LearningCurve } from '../../shared/learning-curve.js';
import { RECIPE } from '../model.js';
import type { Report } from '../saving.js';

/** The speed and the loss are means over this many reports, so that they hold still enough to read. */
const REPORTS_AVERAGED = 8;

const lossCurve = new LearningCurve(byId('loss-plot'), {
  epochs: RECIPE.epochs,
  top: 2.5,
  formatTick: (loss) => loss.toFixed(1),
});
const accuracyCurve = new LearningCurve(byId('accuracy-plot'), {
  epochs: RECIPE.epochs,
  top: 1,
  formatTick: (accuracy) => formatPercent(accuracy, 0),
});
const bar = byId<HTMLProgressElement>('progress');

let recent: Report[] = [];

/** A report with a test is left out, since the test took most of its time. */
function epochsPerSecond(): number {
  let [epochs, seconds] = [0, 0];
  recent.forEach((report, i) => {
    if (report.test || i === 0) return;
    epochs += report.epochs - recent[i - 1].epochs;
    seconds += report.seconds - recent[i - 1].seconds;
  });
  return epochs / seconds;
}

export function showProgress(report: Report, examplesPerEpoch: number): void {
  const { epochs, seconds, train, test } = report;
  recent = [...recent, report].slice(-REPORTS_AVERAGED);
  const loss = recent.reduce((sum, each) => sum + each.train.loss, 0) / recent.length;
  const speed = epochsPerSecond() * examplesPerEpoch;

  bar.value = epochs / RECIPE.epochs;
  setText('position', `Epoch ${Math.ceil(epochs)} of ${RECIPE.epochs}`);
  setText('training-loss', loss.toFixed(3));
  setText('speed', Number.isFinite(speed) ? formatCount(speed) : '–');
  setText('time', formatDuration(seconds));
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
