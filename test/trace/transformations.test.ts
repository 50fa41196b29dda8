// Gradients of nested values, whole Jacobians, and a jitted function under a tape.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { costOf, useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectThrow, noise } from '../support/values.js';

useEngine();

test('a gradient is nested as its parameters are, and passes on what else the function gives', async () => {
  const parameters = {
    layers: [gw.scalar(2), gw.variable(3)],
    named: new Map([['c', gw.scalar(5)]]),
    rate: 7,
  };
  const f = ({ layers: [a, b], rate }) => [a.mul(b).mul(rate), { seen: a.add(1) }];
  const [{ layers, named, rate }, { seen }] = gw.grad(f, { hasAux: true })(parameters);
  expect([await arraysOf([...layers, named.get('c'), seen]), rate]).toEqual([[21, 14, 0, 3], 7]);
  expect(Object.keys(gw.valueAndGrad(f, { hasAux: true })(parameters)).sort()).toEqual([
    'aux',
    'grad',
    'value',
  ]);
  expectThrow(() => gw.grad((x) => x, { hasAux: true })(1), 'INVALID_ARGUMENT', /\[value, aux\]/);
  expectThrow(() => gw.grad(gw.neg)({ a: 1 }), 'INVALID_ARGUMENT', /holds no tensor/);
});

test('vjp carries many gradients back through one call, and frees what it holds', async () => {
  const before = gw.memory().numTensors;
  {
    using pulled = gw.vjp((a, b) => ({ product: a.mul(b), sum: a.add(b) }), [2, 3]);
    const pull = (dy) => gw.read(() => pulled.pullBack(dy));
    expect(await pulled.value.product.item()).toBe(6);
    gw.dispose(pulled.value);
    expect((await pull({ product: 1, sum: 0 })).map(([x]) => x)).toEqual([3, 2]);
    expect((await pull({ product: 0, sum: 10 })).map(([x]) => x)).toEqual([10, 10]);
  }
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('jacfwd is the Jacobian too, and takes a loop of unknown length', async () => {
  const [x, f] = [noise([2, 3]).tensor, (y) => y.matMul(y, true).sin()];
  const matrix = gw.jacfwd(f)(x);
  expect(matrix.shape).toEqual([3, 3, 2, 3]);
  await expectClose(matrix, await gw.jacobian(f)(x).data());
  await expectClose(
    gw.jacfwd((y) =>
      gw.whileLoop(
        (z) => z.sum().less(20),
        (z) => z.mul(2),
        y,
      ),
    )([1, 2]),
    [8, 0, 0, 8],
  );
});

test('a Jacobian of 500 rows takes a few kernels, and a wide one goes in chunks', () =>
  withFreshEngine({}, async () => {
    const x = noise([500]).tensor;
    expect(
      (
        await costOf(() =>
          gw
            .jacobian((y) => y.cumsum().tanh())(x)
            .data(),
        )
      ).dispatches,
    ).toBeLessThan(10);
    // All rows at once would hold 256 MB of the wide layer.
    const [up, down] = [noise([4, 2 ** 15], 97).tensor, gw.ones([2 ** 15, 1])];
    const f = (y) => y.matMul(up).matMul(down).mul(gw.range(0, 2048));
    await expectClose(
      gw
        .jacobian(f)([[1, 2, 3, 4]])
        .index(0, 2047),
      await up.sum(1).mul(2047).data(),
      1e-4,
    );
    expect((await gw.stats()).peakDeviceBytes).toBeLessThan(2 ** 27);
  }));

test('the gradient of a jitted function is two routines, however long it is', async () => {
  const w = gw.variable(noise([4, 4]).tensor);
  const f = (x) =>
    Array.from({ length: 20 })
      .reduce((y) => y.matMul(w).tanh().mul(1.5), x)
      .sum();
  const [jitted, x] = [gw.jit(f), noise([2, 4], 97).tensor];
  const gradientsOf = (g) => gw.grads((y) => g(y))([x, w]);
  for (const [i, wanted] of gradientsOf(f).entries())
    await expectClose(gradientsOf(jitted)[i], await wanted.data());
  const tape = new gw.GradientTape();
  tape.record(() => jitted(x));
  expect(tape.entries.length).toBe(1);
  const optimizer = nn.sgd({ learningRate: 0.5 });
  const wanted = await w.sub(gradientsOf(f)[1].mul(0.5)).data();
  optimizer.minimize(() => jitted(x), [w]);
  await expectClose(w, wanted);
  expect(jitted.traceCount).toBe(1);
});

test('it follows which results have a gradient, and outlives the function', async () => {
  const jitted = gw.jit((x, y) => [x.sqrt(), x.mul(y), y.toInt()]);
  const [x, y] = [gw.scalar(0), gw.scalar(3)];
  const tape = new gw.GradientTape({ persistent: true });
  tape.watch([x, y]);
  const [root, product] = tape.record(() => jitted(x, y));
  for (let round = 0; round < 2; round++, jitted.dispose()) {
    expect(await arraysOf(tape.gradient(product, [x, y]))).toEqual([3, 0]);
    expect(await arraysOf(tape.gradient(root, [x, y]))).toEqual([Infinity, null]);
  }
  tape.dispose();
});

test("Cholesky's gradient takes memory of the order of the matrix", () =>
  withFreshEngine({}, async () => {
    const a = gw.eye(256).add(0.001);
    await gw
      .grad((x) => gw.linalg.cholesky(x).sum())(a)
      .data();
    expect((await gw.stats()).peakDeviceBytes).toBeLessThan(20 * 4 * a.size);
  }));
