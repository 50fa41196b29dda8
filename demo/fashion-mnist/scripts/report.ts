// What the training commands share: a line for each test, and a verdict on the last.

import * as gw from 'gradwire';
import { describeDevice, describeReason } from '../../shared/describe-device.js';
import { formatMegabytes, formatPercent } from '../../shared/format.js';
import type { Trainer } from '../training.js';

export function reportDevice(info: gw.EngineInfo): void {
  console.log(`Running on ${describeDevice(info)}. ${describeReason(info)}`);
}

/** Runs the training to its end, and gives the exit code. The last test counts, even if an earlier one was better. */
export async function reportTraining(
  trainer: Pick<Trainer, 'train'>,
  leastAccuracy: number,
): Promise<number> {
  const start = performance.now();
  let accuracy = 0;
  await trainer.train(async ({ epochs, test }) => {
    if (!test) return;
    accuracy = test.accuracy;
    const seconds = (performance.now() - start) / 1000;
    const { deviceBytes } = await gw.stats();
    console.log(
      `epoch ${epochs.toFixed(1)}: test accuracy ${formatPercent(accuracy, 2)}, loss ${test.loss.toFixed(4)}, ` +
        `${seconds.toFixed(1)} s, ${formatMegabytes(deviceBytes)} on the device`,
    );
  });
  const isReached = accuracy >= leastAccuracy;
  const verdict = `${isReached ? 'reaches' : 'is below'} the target of ${formatPercent(leastAccuracy)}`;
  console[isReached ? 'log' : 'error'](`The last test accuracy, ${formatPercent(accuracy, 2)}, ${verdict}.`);
  return isReached ? 0 : 1;
}
