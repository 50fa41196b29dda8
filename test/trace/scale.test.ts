import * as gw from 'gradwire';
import { test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { range } from '../support/values.js';
import { expectValues } from './support.js';

useEngine();

test('a function of 100,000 ops runs, and is differentiated', async () => {
  const f = gw.jit((x, step) => range(50_000).reduce((y) => y.add(step).reverse(), x));
  const [x, step] = [gw.tensor([0, 1]), gw.scalar(1)];
  await expectValues(f(x, step), [50_000, 50_001]);
  if (onCpu) await expectValues(gw.grad((y) => f(x, y))(step), 100_000);
  f.dispose();
});
