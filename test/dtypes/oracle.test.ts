// Each dtype against NumPy and TensorFlow. generate.py wrote the cases.

import * as gw from 'gradwire';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectValues, tensorOf, valuesOf } from './support.js';

useEngine();

const groups = JSON.parse(gunzipSync(readFileSync(new URL('cases.json.gz', import.meta.url))));

/** Lets a slow adapter take the cases of one dtype. */
const chosen = groups.filter(({ name }) => name.startsWith(process.env.GRADWIRE_DTYPE ?? ''));

describe.each(chosen)('$name', ({ inputs, checks }) => {
  test.each(checks)('$op $args', async ({ op, count, args, exact, expected, gradients }) => {
    const operands = inputs.slice(0, count).map(tensorOf);
    const f = (...xs) => gw[op](...xs, ...args);
    await expectValues(f(...operands), expected, valuesOf(expected), exact);
    if (!gradients) return;
    for (const [i, gradient] of gw.grads(f)(operands).entries())
      await expectValues(gradient, gradients[i], valuesOf(gradients[i]), false);
  });
});
