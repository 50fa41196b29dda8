// Trains the Classifier page's network, and exports it as this page's example: npm run demo:export

import { readFile } from 'node:fs/promises';
import type * as gw from 'gradwire';
import { saveModel } from 'gradwire/io';
import { SIDE } from '../../fashion-mnist/dataset.js';
import { loadSubset } from '../../fashion-mnist/files/subset.js';
import { RECIPE } from '../../fashion-mnist/model.js';
import { Trainer } from '../../fashion-mnist/training.js';

const trainer = new Trainer(RECIPE, await loadSubset((url) => readFile(url)));
await trainer.train(() => {});

const classify = ({ image }: { image: gw.Tensor }): { logits: gw.Tensor } => ({
  logits: trainer.model.call(image.mul(255)),
});
await saveModel(new URL('../clothes', import.meta.url), classify, [
  { image: { dtype: 'float32', shape: [-1, SIDE, SIDE, 1] } },
]);
