// The figures, the curve and the samples of a run.

import * as gw from 'gradwire';
import type * as nn from 'gradwire/nn';
import { byId, createElement, setText } from '../../shared/dom.js';
import { formatCount, formatDuration } from '../../shared/format.js';
import { LearningCurve } from '../../shared/learning-curve.js';
import { CONTEXT } from '../model.js';
import { BATCH_SIZE, EPOCHS, STEPS_PER_EPOCH } from '../training.js';

const STEPS = EPOCHS * STEPS_PER_EPOCH;

/** One batch's loss is noisy, so a point of the curve is the mean of so many. */
const STEPS_PER_POINT = 5;

const progress = byId<HTMLProgressElement>('progress');
const samples = byId('samples');
const curve = new LearningCurve(byId('loss-plot'), { epochs: EPOCHS, top: 1, formatTick: String });

let losses: number[] = [];
/** The time spent training, without pauses. */
let seconds = 0;
let countedUntil = 0;

export function showTensorCount(): void {
  setText('tensors', formatCount(gw.memory().numTensors));
}

export function clear(): void {
  [losses, seconds, progress.value] = [[], 0, 0];
  curve.clear();
  samples.replaceChildren();
  for (const id of ['training-loss', 'test-loss', 'speed', 'time', 'parameters']) setText(id, '–');
  setText('position', '');
}

export function startClock(): void {
  countedUntil = performance.now();
}

const recentLoss = (): number => losses.slice(-STEPS_PER_POINT).reduce((a, b) => a + b) / STEPS_PER_POINT;

export function showStep({ step, scores }: nn.StepReport): void {
  const steps = losses.push(scores.loss);
  seconds += (performance.now() - countedUntil) / 1000;
  startClock();
  progress.value = steps / STEPS;
  setText('position', `Step ${formatCount(steps)} of ${formatCount(STEPS)}`);
  setText('speed', formatCount((steps * BATCH_SIZE * CONTEXT) / seconds));
  setText('time', formatDuration(seconds));
  if (steps % STEPS_PER_POINT !== 0) return;
  setText('training-loss', recentLoss().toFixed(2));
  showTensorCount();
  // An epoch's last point waits for its test loss.
  if (step + 1 < STEPS_PER_EPOCH) curve.add(steps / STEPS_PER_EPOCH, recentLoss(), undefined);
}

export function showEpoch({ epoch, validation }: nn.EpochReport, sample: string): void {
  curve.add(epoch + 1, recentLoss(), validation!.loss);
  setText('test-loss', validation!.loss.toFixed(2));
  const label = createElement('span', { className: 'hint' }, `Epoch ${epoch + 1}`);
  samples.prepend(createElement('li', {}, label, createElement('p', { className: 'written' }, sample)));
}
