// Sums and products that follow each other run in one pass, which must not change a bit.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { noise } from '../support/values.js';

useEngine();

const ROUNDED = {
  add: (a, b) => Math.fround(a + b),
  mul: (a, b) => Math.fround(a * b),
  sub: (a, b) => Math.fround(a - b),
};

const CHAINS = {
  'on the left': (f, g, a, b, c) => g(f(a, b), c),
  'on the right': (f, g, a, b, c) => g(c, f(a, b)),
  'on both sides': (f, g, a, b) => ((y) => g(y, y))(f(a, b)),
  'again later': (f, g, a, b, c) => ((y) => f(g(y, c), y))(f(a, b)),
  'after other work': (f, g, a, b, c) => g(f(a, b), g(b, c)),
  'in a long run': (f, g, a, b, c) => g(f(g(f(g(f(a, b), c), a), b), c), 3),
};

const cases = Object.keys(CHAINS).flatMap((name) => [1, 19, 512, 1061].map((size) => [name, size]));

test.each(cases)('a result that is used %s is rounded as it is alone, in %i elements', async (name, size) => {
  const inputs = [1, 2, 3].map((seed) => noise([size], seed));
  for (const first in ROUNDED) {
    for (const second in ROUNDED) {
      const chain = (ops, values) => CHAINS[name](ops[first], ops[second], ...values);
      const tensors = inputs.map(({ tensor }) => tensor);
      const at = (i) => inputs.map(({ data }) => data[i]);
      // The last op of a kernel writes to memory, and so is never part of a pair.
      expect(await gw.read(() => chain(gw, tensors).neg()), `${first}, ${second}`).toEqual(
        Float32Array.from({ length: size }, (_, i) => -chain(ROUNDED, at(i))),
      );
    }
  }
});
