// Models that TensorFlow wrote, held to the outputs and the gradients that TensorFlow computed.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { useEngine } from '../../support/engine.js';
import { checkCase, readPack } from './pack.js';

useEngine();

const samples = join(import.meta.dirname, '../samples');
const { models } = JSON.parse(readFileSync(join(samples, 'expected.json'), 'utf8'));

for (const [name, { inputs, outputs }] of Object.entries(models)) {
  const key = name.endsWith('.pb') ? 'Identity' : 'output_0';
  test(`the sample ${name}`, () =>
    checkCase({ files: join(samples, name), runs: [{ inputs, outputs: { [key]: outputs[0] } }] }));
}

for (const [name, model] of Object.entries(readPack(join(import.meta.dirname, 'fixtures.gz'))))
  test(name, () => checkCase(model));
