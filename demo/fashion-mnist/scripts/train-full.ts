// Trains the network with two convolutions on all of Fashion-MNIST, on the CPU device: train-full.ts [FOLDER]

import { resolve } from 'node:path';
import * as gw from 'gradwire';
import { FULL_RECIPE } from '../full-model.js';
import { Trainer } from '../training.js';
import { DEBIAN_FOLDER, loadFullDataset } from './full-dataset.js';
import { reportDevice, reportTraining } from './report.js';

/** What the benchmark table in Fashion-MNIST's README lists for "2 Conv+pooling". */
const LEAST_ACCURACY = 0.916;

// npm runs a script in the package's root, and keeps the user's own folder in INIT_CWD.
const folder = resolve(process.env.INIT_CWD ?? '', process.argv[2] ?? DEBIAN_FOLDER);
const data = await loadFullDataset(folder).catch((error: Error) => {
  console.error(error.message);
  process.exit(2);
});

reportDevice(await gw.init({ device: 'cpu' }));
console.log(`Training for ${FULL_RECIPE.epochs} epochs, with a line after each.`);
process.exitCode = await reportTraining(new Trainer(FULL_RECIPE, data), LEAST_ACCURACY);
