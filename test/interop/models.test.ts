// Networks of keras.applications, as Keras exports them, give the logits that Keras computes.

import { join } from 'node:path';
import { test } from 'vitest';
import { checkCase, readPack } from '../io/models/pack.js';
import { useEngine } from '../support/engine.js';
import { runPython, useFolder } from './python.js';

useEngine();
const folder = useFolder();

// Rounding grows through a hundred layers of random weights.
const TOLERANCE = 1e-3;

const names = process.env.GRADWIRE_APPLICATIONS?.split(',') ?? [
  'MobileNetV2',
  'MobileNetV3Small',
  'EfficientNetB0',
];

test.each(names)('%s', async (name) => {
  const path = join(folder, 'pack.gz');
  await runPython('../io/models/generate.py', path, name);
  await checkCase(readPack(path)[name], TOLERANCE);
});
