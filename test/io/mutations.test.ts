// Damaged files give a GradwireError or a right result, and never anything else.

import fc from 'fast-check';
import * as gw from 'gradwire';
import { loadWeights } from 'gradwire/io';
import { expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { sizeOf } from '../support/values.js';
import { checkWeights } from './checks.mjs';
import { mutated, mutation } from './mutating.js';
import { bytesOf, expected, samples } from './support.js';

useEngine();

const numRuns = Number(process.env.GRADWIRE_RUNS || (onCpu ? 300 : 30));

const manifest = [
  {
    paths: ['a.bin'],
    weights: [
      { name: 's', dtype: 'string', shape: [1] },
      { name: 'w', dtype: 'int32', shape: [2, 2], quantization: { dtype: 'uint8', scale: 2, min: 1 } },
    ],
  },
];

test.each([
  ['mixed.safetensors', samples('mixed'), false],
  ['model.safetensors.index.json', samples('model'), false],
  ['single.npy', samples('single'), false],
  [
    'model.json',
    { 'model.json': bytesOf(JSON.stringify(manifest)), 'a.bin': bytesOf(Uint32Array.of(1), 'sabcd') },
    false,
  ],
  ['stored.npz', samples('stored'), true],
  ['compressed.npz', samples('compressed'), true],
  ['objects.index', { ...samples('objects.index'), ...samples('objects.data') }, true],
  ['sliced.index', samples('sliced'), true],
  ['sharded.index', samples('sharded'), true],
])('%s', (name, files, hasChecksums) =>
  fc.assert(
    fc.asyncProperty(mutation, async (change) => {
      const names = Object.keys(files);
      const target = names[change.which % names.length];
      const outcome = await loadWeights({ ...files, [target]: mutated(files[target], change) }).catch(
        (error) => error,
      );
      if (outcome instanceof Error) {
        expect(outcome).toBeInstanceOf(gw.GradwireError);
        expect(outcome.code, outcome.message).not.toMatch(/INTERNAL|UNAVAILABLE/);
        return;
      }
      // Without a checksum, a changed name or value is a valid file of its own.
      if (hasChecksums) await checkWeights(outcome, expected.weights[name]);
      for (const tensor of Object.values(outcome))
        expect(await tensor.data()).toHaveLength(sizeOf(tensor.shape));
      gw.dispose(outcome);
    }),
    { seed: 6, numRuns },
  ),
);
