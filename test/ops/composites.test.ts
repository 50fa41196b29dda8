// A primitive that has only a record and a composite. LogSoftmax plays that part, with its kernels and its gradient taken away.

import * as gw from 'gradwire';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { pullBack } from '../../src/autodiff/tape.js';
import { composites } from '../../src/core/composites.js';
import { primitive } from '../../src/core/primitive.js';
import { registered } from '../../src/core/rules.js';
import { PRIMITIVES } from '../../src/protocol/primitives/index.js';
import { options, useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';

useEngine();

// A second name for the same record has no gradient of its own. It is removed again, so the worker never meets it.
const record = { ...PRIMITIVES.LogSoftmax, kernels: [] };
beforeEach(() => void (PRIMITIVES.Unkerneled = record));
afterEach(() => void delete PRIMITIVES.Unkerneled);
const Unkerneled = primitive('Unkerneled', { composite: composites.get('LogSoftmax') });
const logSoftmax = (x) => Unkerneled([x]);

const X = [0, Math.log(3)];
const first = (x) => logSoftmax(x).gather(0);

test.each(Object.entries({ eagerly: (f) => f, 'under jit': gw.jit }))(
  'it runs and has derivatives %s',
  async (_, wrap) => {
    const x = gw.tensor(X);
    await expectClose(wrap(logSoftmax)(x), [Math.log(1 / 4), Math.log(3 / 4)], 1e-6);
    await expectClose(wrap(gw.grad(first))(x), [3 / 4, -3 / 4], 1e-6);
    await expectClose(wrap(gw.hessian(first))(x), [-3 / 16, 3 / 16, 3 / 16, -3 / 16], 1e-6);
    await expectClose(wrap((x) => gw.jvp(first, [x], [[1, 0]]).tangent)(x), [3 / 4], 1e-6);
  },
);

test('a kernel is used only on the devices that its record lists', async () => {
  const { kernels } = PRIMITIVES.LogSoftmax;
  const composite = composites.get('LogSoftmax');
  const spy = vi.fn(composite);
  composites.set('LogSoftmax', spy);
  try {
    for (const device of ['cpu', 'webgpu']) {
      PRIMITIVES.LogSoftmax.kernels = [device];
      spy.mockClear();
      await expectClose(gw.logSoftmax(X), [Math.log(1 / 4), Math.log(3 / 4)], 1e-6);
      expect(spy).toHaveBeenCalledTimes(device === options.device ? 0 : 1);
    }
  } finally {
    PRIMITIVES.LogSoftmax.kernels = kernels;
    composites.set('LogSoftmax', composite);
  }
});

test('where a kernel ran, the gradient of the composite stands in for a missing rule', async () => {
  const [x, dy] = [gw.tensor(X), gw.tensor([1, 0])];
  const [slope] = registered('Unkerneled').gradient(dy, [x], { dys: [dy], wanted: [true], pullBack });
  await expectClose(slope, [3 / 4, -3 / 4], 1e-6);
});
