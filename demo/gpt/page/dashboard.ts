// The figures, the curve and the samples of a run.

import * as gw from 'gradwire';
import { byId, createElement, setText } from '../../shared/dom.js';
import { formatCount, formatDuration } from '../../shared/format.js';
import { LearningCurve } from '../../shared/learning-curve.js';
import { CONTEXT } from '../model.js';
import { BATCH_SIZE, EPOCHS, STEPS, STEPS_PER_EPOCH } from '../training.js';

export interface History {
  /** One for each step. */
  readonly losses: number[];
  readonly epochs: { readonly epoch: number; readonly testLoss: number; readonly sample: string }[];
  /** The time spent training, without pauses. */
  seconds: number;
  isStopped: boolean;
}

/** One batch's loss is noisy, so a point of the curve is the mean of so many. */
const STEPS_PER_POINT = 5;

const progress = byId<HTMLProgressElement>('progress');
const samples = byId('samples');
const curve = new LearningCurve(byId('loss-plot'), { epochs: EPOCHS, top: 1, formatTick: String });

let stepsPlotted = 0;

export function showTensorCount(): void {
  setText('tensors', formatCount(gw.memory().numTensors));
}

export function clear(): void {
  stepsPlotted = progress.value = 0;
  curve.clear();
  samples.replaceChildren();
  for (const id of ['training-loss', 'test-loss', 'speed', 'time', 'parameters']) setText(id, '–');
  setText('position', '');
}

function plot({ losses, epochs }: History): void {
  for (let end = stepsPlotted + STEPS_PER_POINT; end <= losses.length; end += STEPS_PER_POINT) {
    const test = epochs.find(({ epoch }) => (epoch + 1) * STEPS_PER_EPOCH === end);
    // An epoch's last point waits for its test loss.
    if (end % STEPS_PER_EPOCH === 0 && !test && end === losses.length) return;
    const loss = losses.slice(stepsPlotted, end).reduce((a, b) => a + b) / STEPS_PER_POINT;
    curve.add(end / STEPS_PER_EPOCH, loss, test?.testLoss);
    setText('training-loss', loss.toFixed(2));
    showTensorCount();
    stepsPlotted = end;
  }
}

/** Adds what is new since the last call. */
export function showHistory(history: History): void {
  const { losses, epochs, seconds } = history;
  progress.value = losses.length / STEPS;
  setText('position', `Step ${formatCount(losses.length)} of ${formatCount(STEPS)}`);
  if (seconds > 0) setText('speed', formatCount((losses.length * BATCH_SIZE * CONTEXT) / seconds));
  setText('time', formatDuration(seconds));
  plot(history);
  for (const { epoch, testLoss, sample } of epochs.slice(samples.children.length)) {
    setText('test-loss', testLoss.toFixed(2));
    const label = createElement('span', { className: 'hint' }, `Epoch ${epoch + 1}`);
    samples.prepend(
      createElement('li', {}, label, createElement('p', { className: 'written', dir: 'auto' }, sample)),
    );
  }
}
