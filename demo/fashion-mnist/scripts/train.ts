// Runs the demo's training in Node, and fails if the network ends below the accuracy that it is meant to reach.

import { readFile } from 'node:fs/promises';
import * as gw from 'gradwire';
import { formatMegabytes, formatPercent } from '../../shared/format.js';
import { loadSubset } from '../files/subset.js';
import { createModel } from '../model.js';
import { train } from '../training.js';

const LEAST_ACCURACY = 0.85;

const { adapter, software } = await gw.init({ device: 'webgpu' });
console.log(`${adapter}${software ? ' (a software adapter)' : ''}`);

const data = await loadSubset((url) => readFile(url));
const start = performance.now();
let accuracy = 0;
for await (const { epochs, test } of train(createModel(), data)) {
  if (!test) continue;
  accuracy = test.accuracy;
  const seconds = (performance.now() - start) / 1000;
  const { deviceBytes } = await gw.stats();
  console.log(
    `epoch ${epochs.toFixed(1)}: test accuracy ${formatPercent(accuracy, 2)}, loss ${test.loss.toFixed(4)}, ` +
      `${seconds.toFixed(1)} s, ${formatMegabytes(deviceBytes)} on the device`,
  );
}
await gw.shutdown();

if (accuracy < LEAST_ACCURACY) {
  console.error(`The test accuracy is below ${formatPercent(LEAST_ACCURACY, 0)}.`);
  process.exitCode = 1;
}
