// Attention over so many keys, or so many queries, that a running float32 total would lose digits.

import * as gw from 'gradwire';
import { test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, range } from '../support/values.js';

useEngine();

const TENTH = Math.fround(0.1);
const column = (values) => gw.tensor(values, [1, 1, values.length, 1]);

test('the result and the gradient of a query with a million keys, whose largest score comes late', async () => {
  const count = 1_000_000;
  const isLate = (i) => i >= 0.75 * count;
  const keys = column(Float32Array.from({ length: count }, (_, i) => (isLate(i) ? 2 : 0)));
  const values = column(Float32Array.from({ length: count }, (_, i) => (isLate(i) ? 0.1 : 1)));
  const { value, grad } = gw.valueAndGrad((q) => gw.attention(q, keys, values, { scale: 1 }).sum())(
    column([1]),
  );
  const late = Math.exp(2) / (Math.exp(2) + 3);
  const mean = late * TENTH + (1 - late);
  await expectClose(value, mean);
  await expectClose(grad, 2 * late * (TENTH - mean));
});

test('the gradients of keys and values with a million queries', async () => {
  const count = 1_000_000;
  const queries = gw.ones([1, 1, count, 1]);
  const [dk, dv] = gw.grads((k, v) => gw.attention(queries, k, v, { scale: 1 }).mul(0.1).sum())([
    column([0, 0]),
    column([1, -1]),
  ]);
  await expectClose(
    dk,
    [1, -1].map((sign) => (sign * count * TENTH) / 2),
  );
  await expectClose(
    dv,
    range(2).map(() => (count * TENTH) / 2),
  );
});
