// Traces beside a second device, and before the engine has chosen its first.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { afterAll, expect, test } from 'vitest';
import { onCpu, options, withFreshEngine } from '../support/engine.js';
import { expectThrow } from '../support/values.js';
import { expectValues } from './support.js';

afterAll(gw.shutdown);

const [main, other] = [options.device, onCpu ? 'webgpu' : 'cpu'];
const placed = (x) => [x.device, x];
const there = (make) => gw.withDevice(other, make);

test('a function runs where its eager form would', () =>
  withFreshEngine({}, async () => {
    const [x, y, far] = [gw.tensor([1, 2]), there(() => gw.tensor([3, 4])), there(() => gw.variable([0, 0]))];
    const shift = (z) => z.add([1, 1]);
    const sum = (a, b) => gw.scan((total, each) => [total.add(each).add([0, 0]).add(far)], a, b)[0];
    for (const [f, args, device, expected] of [
      [shift, [x], main, [2, 3]],
      [shift, [y], other, [4, 5]],
      [gw.add, [x, y], main, [4, 6]],
      [(z) => shift(z.to(other)), [x], other, [2, 3]],
      [(z) => there(() => shift(z)), [x], other, [2, 3]],
      [gw.grad((z) => z.to(other).square()), [x], main, [2, 4]],
      [sum, [x, y], main, [8, 9]],
      [sum, [y, y], other, [10, 11]],
      [
        (z) =>
          gw.cond(
            z.sum().greater(0),
            () => x.neg(),
            () => z,
          ),
        [y],
        other,
        [-1, -2],
      ],
    ]) {
      const jitted = gw.jit(f);
      for (const g of [f, jitted, jitted]) await expectValues(placed(g(...args)), [device, expected]);
    }

    const f = gw.jit((z) => (far.assignAdd(z), shift(z)));
    await expectValues(
      [f(x), there(() => f(x)), f(x), far].map(placed),
      [main, other, main, other].map((device, i) => [device, i < 3 ? [2, 3] : [3, 6]]),
    );
    gw.scan((_, each) => (far.assignAdd(each), [null]), null, x);
    await expectValues(placed(far), [other, [6, 9]]);
    expectThrow(
      () =>
        gw.cond(
          true,
          () => x.to(other),
          () => x,
        ),
      'UNIMPLEMENTED',
      /cannot place an op on/,
    );

    const g = gw.jit((z) => shift(z.to(other)).to(main));
    await expectValues(g(x), [2, 3]);
    await gw.resetDevice(other);
    await expectValues([g(x), g.traceCount], [[2, 3], 2]);
  }));

test('a refused copy is refused in a trace too', () =>
  withFreshEngine({ mixedDevices: 'refuse' }, () => {
    const [x, y] = [gw.ones([2]), there(() => gw.ones([2]))];
    expectThrow(() => gw.jit(gw.add)(x, y), 'INVALID_ARGUMENT', /Move it with/);
    expectThrow(() => gw.scan((sum) => [sum.add(y)], x, null, { length: 1 }), 'INVALID_ARGUMENT', /Move it/);
  }));

test('a function that was traced before the engine chose its device serves after it', async () => {
  await gw.shutdown();
  const [w, optimizer] = [gw.variable([1, 2]), adam({ learningRate: 0.5 })];
  const step = gw.jit((x) =>
    optimizer.minimize(() => gw.scan((sum, each) => [sum.add(w.mul(each))], gw.zeros([2]), x)[0].sum(), [w]),
  );
  const [compiling, first] = [step.compile([new Float32Array(2)]), step(Float32Array.of(1, 1))];
  expect(first.device).toBe('auto');
  await compiling;
  await expectValues([first, step(Float32Array.of(1, 1)), step.traceCount], [6, expect.closeTo(4, 4), 1]);
});
